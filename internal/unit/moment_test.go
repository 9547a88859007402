package unit_test

import (
	"testing"
	"time"
	_ "time/tzdata"

	"charter/internal/unit"
)

func localTime(t testing.TB, zoneName, rfc3339 string) time.Time {
	t.Helper()
	zone, err := time.LoadLocation(zoneName)
	if err != nil {
		t.Fatal(err)
	}
	now, err := time.Parse(time.RFC3339, rfc3339)
	if err != nil {
		t.Fatal(err)
	}
	return now.In(zone)
}

// momentsFrom returns ParseMoment with its results written in now's zone.
func momentsFrom(now time.Time) func(string) (string, error) {
	return func(text string) (string, error) {
		moment, err := unit.ParseMoment(text, now)
		return moment.Std().In(now.Location()).Format("Jan 2 15:04:05 -07"), err
	}
}

func TestParseMoment(t *testing.T) {
	wednesday := localTime(t, "Europe/Berlin", "2027-01-06T14:00:00+01:00")
	checkParser(t, momentsFrom(wednesday), map[string]string{
		"now":                       "Jan 6 14:00:00 +01",
		"+6h":                       "Jan 6 20:00:00 +01",
		"now+2hours":                "Jan 6 16:00:00 +01",
		"17:30":                     "Jan 6 17:30:00 +01",
		"9:30":                      "Jan 7 09:30:00 +01",
		"14:00":                     "Jan 7 14:00:00 +01",
		"12am":                      "Jan 7 00:00:00 +01",
		"noon":                      "Jan 7 12:00:00 +01",
		"today 9:00":                "Jan 6 09:00:00 +01",
		"tomorrow 9am":              "Jan 7 09:00:00 +01",
		"Tomorrow  5:15 PM":         "Jan 7 17:15:00 +01",
		"Fri 09:00":                 "Jan 8 09:00:00 +01",
		"saturday, noon":            "Jan 9 12:00:00 +01",
		"Wed 15:00":                 "Jan 6 15:00:00 +01",
		"Wed 13:00":                 "Jan 13 13:00:00 +01",
		"2027-01-08 09:00":          "Jan 8 09:00:00 +01",
		"2027-07-08T09:00:30":       "Jul 8 09:00:30 +02",
		"2027-01-08T09:00:00Z":      "Jan 8 10:00:00 +01",
		"2027-01-08 09:00-05:00":    "Jan 8 15:00:00 +01",
		"2027-01-08T09:00:00+02:00": "Jan 8 08:00:00 +01",
	}, map[string]string{
		"":                     "not a time",
		"9":                    "not a time",
		"25:00":                "not a time",
		"13pm":                 "not a time",
		"2027-02-30 09:00":     "not a time",
		"Fri 09:00 EST":        "not a time",
		"03/04":                "day or the month first",
		"03/04/2027 09:00":     "day or the month first",
		"Fri":                  `as in "fri 09:00"`,
		"2027-01-08":           "needs a time of day",
		"6h":                   "write +6h",
		"+30":                  "needs a unit",
		"+4:00":                "minutes or hours",
		"+99999999999d":        "too long",
		"9999-01-01 00:00":     "check the year",
		"1970-01-01T00:00:00Z": "check the year",
		"2027-03-28 02:30":     "does not exist",
		"2027-10-31 02:30":     "write 2027-10-31T02:30:00+02:00 or 2027-10-31T02:30:00+01:00",
	})
}

func TestMomentsAroundAChangeOfTheClocks(t *testing.T) {
	for _, c := range []struct {
		zone, now string
		good, bad map[string]string
	}{
		{"America/New_York", "2027-03-13T12:00:00-05:00",
			map[string]string{"tomorrow 12:00": "Mar 14 12:00:00 -04", "+1d": "Mar 14 13:00:00 -04", "3am": "Mar 14 03:00:00 -04"},
			map[string]string{"02:00": "does not exist", "Sun 02:59": "does not exist"}},
		{"America/New_York", "2027-03-14T12:00:00-04:00", map[string]string{"02:30": "Mar 15 02:30:00 -04"}, nil},
		{"America/New_York", "2027-11-07T01:45:00-04:00",
			map[string]string{"02:00": "Nov 7 02:00:00 -05"}, map[string]string{"01:30": "comes twice"}},
		{"Australia/Lord_Howe", "2027-04-03T12:00:00+11:00", nil, map[string]string{"01:45": "comes twice"}},
	} {
		checkParser(t, momentsFrom(localTime(t, c.zone, c.now)), c.good, c.bad)
	}
}

func FuzzParseMoment(f *testing.F) {
	for _, seed := range []string{"+6h", "Fri 09:00", "tomorrow 9am", "2027-01-08T09:00:00Z", "2027-10-31 02:30"} {
		f.Add(seed)
	}
	now := localTime(f, "Europe/Berlin", "2027-01-06T14:00:00+01:00")
	f.Fuzz(func(t *testing.T, text string) {
		if moment, err := unit.ParseMoment(text, now); err == nil && moment.Std().Sub(now).Abs() > unit.MaxDuration.Std() {
			t.Fatalf("%v is out of range", moment.Std())
		}
	})
}
