package history_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"charter/internal/format/history"
	"charter/internal/unit"
)

// write saves files, given as a name and a text in turn, and returns their paths.
func write(t testing.TB, files ...string) (paths []string) {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		paths = append(paths, filepath.Join(dir, files[i]))
		if err := os.WriteFile(paths[i/2], []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return paths
}

// describe loads files, and gives each market on a line, with its times in seconds from the first of all. Then come the notes.
func describe(t *testing.T, files ...string) string {
	t.Helper()
	paths := write(t, files...)
	h, err := history.Load(paths, history.Options{})
	lines := []string{fmt.Sprint(err)}
	if err == nil {
		lines = []string{"from " + h.Clock.Format(h.Span.Start)}
		for _, m := range h.Markets {
			words := []string{m.Type + "/" + m.Zone}
			for _, p := range m.Points {
				words = append(words, fmt.Sprintf("%s:%s%v", unit.AppendSeconds(nil, int64(p.At-h.Span.Start)), map[bool]string{false: "down"}[p.Up], p.Price))
			}
			lines = append(lines, strings.Join(words, " "))
		}
		lines = append(lines, h.Notes...)
	}
	return strings.ReplaceAll(strings.Join(lines, "\n"), filepath.Dir(paths[0])+"/", "")
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func record(clock, product, zone, price string) string {
	return fmt.Sprintf(`{"Timestamp": "2021-05-04T%s.000Z", "ProductDescription": %q, "InstanceType": "m9.large", "SpotPrice": %q, "AvailabilityZone": %q}`,
		clock, product, price, zone)
}

const (
	twoPrices = "2021-05-04 10:00:00,0.25\n2021-05-04 10:01:00,0.5\n"
	probes    = "date,availability\n2021-05-04 10:00:00,0\n2021-05-04 10:01:01,1\n2021-05-04 10:02:03,1\n"
	counts    = `{"metadata": {"gap_seconds": 60}, "data": [0, 4, 2, 0]}`
)

func TestForms(t *testing.T) {
	for name, c := range map[string]struct {
		files []string
		want  string
	}{
		"charter's own": {
			[]string{"us-east-1a.csv", "time,type,zone,available,price\n60,b,z,1,0.5\n-120,b,z,1,0.5\n-90.5,a,z,1,2\n0,a,z,0,0\n9,a,z,1,\n10,a,z,,\n"},
			"from -2m\na/z 29.5:$2.00 120:down$2.00 129:$2.00\nb/z 0:$0.50\nus-east-1a.csv: 1 row left out: no value (line 7)",
		},
		"AWS, where the first of two at one time is the newer": {
			[]string{"x", gzipped(`{"SpotPriceHistory": [` + strings.Join([]string{
				record("10:02:00", "Linux/UNIX", "a", "0.3"), record("10:02:00", "Linux/UNIX", "a", "0.2"), record("10:01:30", "Windows", "a", "9"),
				record("10:01:20", "Linux/UNIX (Amazon VPC)", "a", "8"), record("10:01:00", "Linux/UNIX (Amazon VPC)", "b", "0.4"),
				record("10:00:00", "Linux/UNIX", "a", "0.1"),
			}, ",\n") + `], "NextToken": ""}`)},
			"from 2021-05-04 10:00\nm9.large/a 0:$0.10 120:$0.30\nm9.large/b 60:$0.40\n" +
				"x: prices of Linux/UNIX (Amazon VPC) left out where there are those of Linux/UNIX\nx: 1 price left out: not for Linux/UNIX (line 3)",
		},
		"pages of AWS, the last cut short": {
			[]string{"x", "[" + record("10:01:00", "Linux/UNIX", "a", "0.2") + "]\n[" + record("10:00:00", "Linux/UNIX", "a", "0.1") + ",\n{\"Time"},
			"from 2021-05-04 10:00\nm9.large/a 0:$0.10 60:$0.20\nx: it is cut short; the records up to line 2 were read",
		},
		"pandas, in exports that overlap": {
			[]string{
				"a", ",AvailabilityZone,InstanceType,Other,SpotPrice,Timestamp\n0,z,t,x,0.2,2021-05-04 10:02:00+00:00\n1,z,t,x,0.1,2021-05-04 10:00:00+00:00\n",
				"b", `[{"AvailabilityZone": "Z", "InstanceType": "T", "SpotPrice": 0.3, "Timestamp": 1620122460000}]`,
			},
			"from 2021-05-04 10:00\nt/z 0:$0.10 60:$0.30 120:$0.20",
		},
		"no header, and names in the file's": {
			[]string{"EU-west-3.linux.c9gn.12xlarge.csv", twoPrices, "europe-west4-b.csv", twoPrices},
			"from 2021-05-04 10:00\n/europe-west4-b 0:$0.25 60:$0.50\nc9gn.12xlarge/eu-west-3 0:$0.25 60:$0.50",
		},
		"SkyPilot, with two kinds of GPU in a zone": {
			[]string{"us-east-2b_k80_8.json", counts, "us-east-2b_t4_1.json", `{"data": [1, 1], "prices": [1, 2], "metadata": {"gap_seconds": 0.5}}`},
			"from 0s\nK80:8/us-east-2b 0:down$0.00 60:$0.00 180:down$0.00\nT4:1/us-east-2b 0:$1.00 0.5:$2.00",
		},
		"a price for each probe": {
			[]string{"us-east-2b_t4_1.csv", probes, "g9.xlarge-zones.json", `{"us-east-2b_t4_1": [1, 1, 2]}`},
			"from 2021-05-04 10:00\ng9.xlarge/us-east-2b 0:down$1.00 61:$1.00 123:$2.00",
		},
		"a price for each tick": {
			[]string{"x", `{"west": [1, 1, 2], "east": []}`},
			"from 0s\n/west 0:$1.00 390:$2.00\nx: prices with no times and no availability are taken to be a tick of 3m15s apart",
		},
		"prices that begin after the probes": {
			[]string{"up.csv", probes, "cost.csv", "2021-05-04 10:01:30,0.5\n"},
			"from 2021-05-04 10:01\n/ 0:$0.50",
		},
		"probes with no dates beside prices with them": {
			[]string{"up.json", counts, "cost.csv", twoPrices},
			"from 2021-05-04 10:00\n/ 0:down$0.25 60:$0.50 180:down$0.50\nup.json: it has no dates, and is taken to begin when cost.csv does",
		},
	} {
		if got := describe(t, c.files...); got != c.want {
			t.Errorf("%s:\n%s\nwant:\n%s", name, got, c.want)
		}
	}
}

func TestSpellingsMakeNoDifference(t *testing.T) {
	want := describe(t, "x", twoPrices)
	for _, text := range []string{
		"\ufeff[Spot] prices of 2021;\r\n\r\n2021-05-04T10:00Z;$0.25\r\n;\r\n2021-05-04T12:01:00.000+02:00; 0.50\r\n",
		"1620122400\t.25\n1620122460000\t5e-1\n",
		"Exported,2021-06-01\n\"May 4, 2021 10:00 AM\",0.25\n4 May 2021 10:01,0.5\n",
		"Spot Price,TIMESTAMP\n0.5,2021/5/4 10:01:00 UTC\n0.25,04.05.2021 10:00\n",
		"date,price,available\n2021-05-04 10:00,0.25,TRUE\n2021-05-04 10:01,0.5,1E+00\n",
	} {
		if got := describe(t, "x", text); got != want {
			t.Errorf("%q:\n%s\nwant:\n%s", text, got, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct {
		files []string
		want  string
	}{
		{[]string{"x", "hello\n"}, "x:1: no header"},
		{[]string{"x", "title\ntype,price\na,1\n"}, "x:2: the header needs just one column of times"},
		{[]string{"x", "time,zone\n1,a\n"}, "x:1: the header needs a column named price"},
		{[]string{"x", "time,price\n"}, "x: it holds no price and no availability"},
		{[]string{"x", "2021-05-04 09:00,dear\n" + twoPrices}, `x:1: column price: "dear" is not a number`},
		{[]string{"x", "2021-05-04 09:00;0,5\n"}, `x:1: column price: "0,5" has a comma`},
		{[]string{"x", "04/05/2021 09:00,1\n"}, "x:1: column time: \"04/05/2021 09:00\" may have the day or the month first"},
		{[]string{"x", "44320.5,1\n44321,2\n"}, "x: its times look like a spreadsheet's numbers of days"},
		{[]string{"x", "date,price\n60,1\n"}, "x:2: column date: \"60\" is not a date"},
		{[]string{"x", twoPrices + "60,1\n"}, "x:3: dates and seconds are mixed"},
		{[]string{"x", twoPrices + "2021-05-05,0\n"}, "x:3: the price is zero"},
		{[]string{"x", "time,price\n,1\n"}, "x:2: no time is given"},
		{[]string{"x", "time,available\n0,0.5\n"}, `x:2: column available: "0.5" is not a count`},
		{[]string{"x", "time,zone,price\n0,a,1\n1,,1\n"}, "x:3: of this row and the first, one lacks a type, zone or product"},
		{[]string{"x", "time,zone,price\n0,\x1b[2J,1\n"}, `x:2: "\x1b[2J" cannot be a name`},
		{[]string{"x", "[" + record("10:00:00", "Windows", "a", "1") + "]"}, "x: it holds no price and no availability; 1 price left out: not for Linux/UNIX"},
		{[]string{"x", "[\n" + record("10:00:00", "Linux/UNIX", "a", "-1") + "]"}, `x:2: in the record that ends here, "-1" is not a number`},
		{[]string{"x", `[{"when": 1}]`}, "x:1: the record that ends here needs a Timestamp"},
		{[]string{"x", "// mine\n" + counts}, "x:1: not valid JSON"},
		{[]string{"x", counts[:45]}, "x:1: the JSON is cut short"},
		{[]string{"x", `{"a": [1], "b": [1, 2`}, "x:1: the JSON is cut short"},
		{[]string{"x", `{"data": [1]}`}, "x:1: metadata.gap_seconds must give"},
		{[]string{"x", `{"data": [1, null]}`}, `x:1: item 2 of "data": "" is not a count`},
		{[]string{"x", "{\"a\": [1,\n0]}"}, `x:2: item 2 of "a": the price is zero`},
		{[]string{"x", `{"name": "a"}`}, `x:1: "name" is not a list`},
		{[]string{"x", `[[1]]`}, "x:1: a JSON array does not belong here"},
		{[]string{"x", twoPrices, "y", twoPrices}, "y: this file and x give prices for the same time"},
		{[]string{"x", probes, "y", "2022-01-01,1\n"}, "x: the availability of x ends before its prices begin"},
		{[]string{"us-east-2b", probes, "y", `{"us-east-2b": [1]}`}, `y: "us-east-2b" has 1 prices, and us-east-2b has 3 probes`},
	} {
		if got := describe(t, c.files...); !strings.HasPrefix(got, c.want) {
			t.Errorf("%q:\n%s\nwant: %s", c.files, got, c.want)
		}
	}
}

// The state at each second is worked out from the rows themselves, which are in two files and in no order.
func TestMergedStateIsTheLatestSample(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		latest, files := [2][100]int{}, []string{"up", "time,available\n", "cost", "time,price\n"}
		for kind := range latest {
			for _, at := range append(random.Perm(99)[:20], 99) {
				latest[kind][at] = 1 + random.IntN(2)
				files[2*kind+1] += fmt.Sprintf("%d,%d\n", at, latest[kind][at]-1+kind)
			}
		}
		h, err := history.Load(write(t, files...), history.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var up, cost int
		for at := range 100 {
			up, cost = cmp.Or(latest[0][at], up), cmp.Or(latest[1][at], cost)
			got := h.Markets[0].At(unit.Time(at) * 1000)
			if known := up > 0 && cost > 0; got.Up != (known && up == 2) || known && got.Price != unit.Money(cost)*unit.Dollar {
				t.Fatalf("seed %d, second %d: got %+v from\n%s", seed, at, got, files)
			}
		}
	}
}

// BenchmarkLoad reports the time to load 60,000 rows over that to split them into cells.
func BenchmarkLoad(b *testing.B) {
	var text strings.Builder
	text.WriteString("time,type,zone,available,price\n")
	for i := range 60_000 {
		fmt.Fprintf(&text, "%d,node,zone-%d,1,0.%d\n", 195*(i-30_000), i%3, 3001+i%97)
	}
	paths := write(b, "x", text.String())
	var loading, splitting time.Duration
	for b.Loop() {
		start := time.Now()
		_, loadErr := history.Load(paths, history.Options{})
		loaded := time.Now()
		_, splitErr := csv.NewReader(strings.NewReader(text.String())).ReadAll()
		if err := errors.Join(loadErr, splitErr); err != nil {
			b.Fatal(err)
		}
		loading, splitting = loading+loaded.Sub(start), splitting+time.Since(loaded)
	}
	b.ReportMetric(float64(loading.Milliseconds())/float64(b.N), "ms/load")
	b.ReportMetric(float64(loading)/float64(splitting), "x-split")
}
