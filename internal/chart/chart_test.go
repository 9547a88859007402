package chart_test

import (
	"bytes"
	"encoding/xml"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"charter/internal/chart"
	"charter/internal/format/history"
	"charter/internal/policy/checkpoint"
	"charter/internal/price"
	"charter/internal/unit"
)

const hour = unit.Time(unit.Hour)

// Over ten hours: 10 for four, 40 for one, 20 for three, down at 20 for two, and 70 at the very end.
var tenHours = price.Series{Points: []price.Point{
	{At: 0, Up: true, Price: 10}, {At: 4 * hour, Up: true, Price: 40}, {At: 5 * hour, Up: true, Price: 20},
	{At: 8 * hour, Price: 20}, {At: 10 * hour, Up: true, Price: 70},
}}

func TestSummaryAndPercentilesAreByTime(t *testing.T) {
	span := unit.Span{End: 10 * hour}
	// The mean is (4*10 + 40 + 5*20) / 10. A bid of 40 is lost at the fourth hour, and again at the eighth.
	want := chart.Summary{Low: 10, Mean: 18, High: 70, Up: 0.8, Open: 0.7, Reclaims: 2}
	if got := chart.Summarize(tenHours, span, 40); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for percent, want := range map[int]unit.Money{40: 10, 41: 20, 90: 20, 91: 40} {
		if got := chart.Percentile(tenHours, span, percent); got != want {
			t.Errorf("percentile %d is %d, want %d", percent, got, want)
		}
	}
}

func TestBandsLookOnlyBack(t *testing.T) {
	bands, step := chart.Bands(tenHours, unit.Span{End: 20 * hour})
	// At the fourth hour 40 has the weight 5, and the four 10s before it 10 in all. The mean is 300/15, and the
	// variance (5*400 + 10*100) / 15, whose root is 14.
	want := []chart.Band{{At: 3 * hour, Low: 10, Mean: 10, High: 10}, {At: 4 * hour, Low: 0, Mean: 20, High: 48}}
	if step != unit.Hour || len(bands) != 21 || !slices.Equal(bands[3:5], want) {
		t.Errorf("got %v at steps of %v, want %v among 21 an hour apart", bands, step, want)
	}
}

// randomChart has a history of any length, level and pace, in any year.
func randomChart(random *rand.Rand, points int) *chart.Chart {
	m := history.Market{Priced: random.IntN(5) > 0, Probed: random.IntN(2) == 0, End: unit.Time(random.Int64N(2e12) - 1e11)}
	level, pace := int64(1)<<random.IntN(38), int64(1)<<random.IntN(24)
	for range points {
		m.End += unit.Time(1 + random.Int64N(pace))
		m.Points = append(m.Points, price.Point{At: m.End, Up: random.IntN(9) > 0, Price: unit.Money(level + random.Int64N(level)<<(random.IntN(100)/99*4))})
	}
	c := &chart.Chart{
		Title: `</text><script>&"`, Market: m, Clock: history.Clock(1 + random.IntN(3)), Window: unit.Span{Start: m.Points[0].At, End: m.End},
	}
	c.Task = checkpoint.Task{
		Start: history.Halfway(c.Window), Bid: unit.Money(1 + random.Int64N(5*level)),
		Work: 1 + c.Window.Length()>>random.IntN(8), Save: unit.Second,
	}
	c.Lanes = []chart.Lane{{Policy: "hourly", Course: checkpoint.Walk(m.Series, m.End, checkpoint.Hourly{}, c.Task)}}
	return c
}

func TestAnyHistoryFitsItsPage(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := randomChart(random, 2<<random.IntN(13))

		var text strings.Builder
		c.WriteText(&text, 80)
		for line := range strings.Lines(text.String()) {
			if len(line) > 81 {
				t.Fatalf("seed %d: a line is too long:\n%s", seed, &text)
			}
		}

		picture := chart.SVG([]*chart.Chart{c})
		var parsed struct {
			Texts []string `xml:"text"`
		}
		if err := xml.Unmarshal(picture, &parsed); err != nil || parsed.Texts[0] != c.Title {
			t.Fatalf("seed %d: %v; the texts are %q", seed, err, parsed.Texts)
		}
		if len(picture) > 80<<10 || bytes.Contains(picture, []byte("NaN")) {
			t.Fatalf("seed %d: %d bytes:\n%s", seed, len(picture), picture)
		}
	}
}
