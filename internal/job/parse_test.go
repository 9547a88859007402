package job_test

import (
	"flag"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"charter/internal/job"
)

// The properties try the same cases each time, unless -rapid.seed names others.
func init() { _ = flag.Set("rapid.seed", "1") }

func indexesOf(a *job.Array) []int {
	indexes := make([]int, a.Len())
	for n := range indexes {
		indexes[n] = a.At(n)
	}
	return indexes
}

func TestParseArray(t *testing.T) {
	for _, c := range []struct {
		text, printed string
		indexes       []int
	}{
		{"7", "7", []int{7}},
		{"1-3%2", "1-3%2", []int{1, 2, 3}},
		{"0, 6,16-18", "0,6,16-18", []int{0, 6, 16, 17, 18}},
		{"0-15:4", "0-12:4", []int{0, 4, 8, 12}},
		{"1-3:2,0-2:2", "1-3:2,0-2:2", []int{1, 3, 0, 2}},
	} {
		a, err := job.ParseArray(c.text)
		if err != nil || a.String() != c.printed || !slices.Equal(indexesOf(a), c.indexes) {
			t.Errorf("%q: got %v, %v", c.text, a, err)
		}
	}
	for text, want := range map[string]string{
		"": "not an array", "5-1": "from 5", "-3": "not an array", "1,,2": "not an array", "1-9:0": "from 1", "3:2": "not an array",
		"1-9%0": "at once", "1-9%2%3": "at once", "1-5,5": "index 5 is given twice", "0-12:4,2-14:6": "index 8 is given twice",
		"0-1000000": "more than 1000000 tasks", "1-18446744073709551617": "not an array",
		strings.Repeat("1,", job.MaxRuns) + "1": "parts",
	} {
		if _, err := job.ParseArray(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestArraysParseBackUnlessAnIndexRepeats(t *testing.T) {
	runs := rapid.Custom(func(t *rapid.T) job.Run {
		return job.Run{
			First:  rapid.IntRange(0, 60).Draw(t, "first"),
			Count:  rapid.IntRange(1, 6).Draw(t, "count"),
			Stride: rapid.IntRange(1, 5).Draw(t, "stride"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		a := &job.Array{Runs: rapid.SliceOfN(runs, 1, 4).Draw(t, "runs"), Throttle: rapid.IntRange(0, 3).Draw(t, "throttle")}
		distinct := len(slices.Compact(slices.Sorted(slices.Values(indexesOf(a))))) == a.Len()
		got, err := job.ParseArray(a.String())
		if distinct != (err == nil) || distinct && (!slices.Equal(indexesOf(got), indexesOf(a)) || got.Throttle != a.Throttle) {
			t.Fatalf("%v gives %v, %v", a, got, err)
		}
	})
}

func FuzzParseArray(f *testing.F) {
	f.Add("0,6,16-32:4%8")
	f.Fuzz(func(t *testing.T, text string) {
		a, err := job.ParseArray(text)
		if err != nil {
			return
		}
		again, err := job.ParseArray(a.String())
		if err != nil || again.String() != a.String() || a.Len() > job.MaxTasks {
			t.Fatalf("%v gives %v, %v", a, again, err)
		}
	})
}

func TestParseGPUs(t *testing.T) {
	for text, want := range map[string][]any{"2": {"", int64(2)}, "0": {"", int64(0)}, "V100:1": {"V100", int64(1)}} {
		if gpuType, n, err := job.ParseGPUs(text); err != nil || !reflect.DeepEqual([]any{gpuType, n}, want) {
			t.Errorf("%q: got %q, %d, %v", text, gpuType, n, err)
		}
	}
	for _, text := range []string{"", "V100", "V100:", ":1", "V100:0", "-1", "0.5", "4090", "gpu:V100:1"} {
		if _, _, err := job.ParseGPUs(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func TestParseInterrupt(t *testing.T) {
	if got, err := job.ParseInterrupt("Checkpoint"); err != nil || got != job.Checkpoint {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := job.ParseInterrupt("kill"); err == nil || !strings.Contains(err.Error(), "never, pause, restart, checkpoint") {
		t.Errorf("got %v", err)
	}
}
