package swf_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"charter/internal/format/swf"
)

// row writes the fields that a replay uses, and -1 for the rest.
func row(id, submit, runTime, given, asked, timeAsked, status any) string {
	return fmt.Sprintf(" %v  %v -1\t%v %v 12.50 -1 %v %v -1 %v -1 -1 -1 -1 -1 -1 -1\n", id, submit, runTime, given, asked, timeAsked, status)
}

var log = "; Installation: Universit\xe4t\n; MaxNodes: 2\n; MaxProcs: 8 (batch partition)\n\n" +
	row(1, 10, 50, 4, 2, 60, 1) +
	row(2, 0, 70, -1, 8, 60, 0) +
	row(3, 10, 1.5, 1, -1, "-1.00", -1) +
	row(4, 20, 30, 1, 1, 60, 5) +
	row(5, 20, -1, -1, 1, 60, 5) +
	row(6, 20, 0, 1, 1, 60, 1) +
	row(7, 20, -1, 1, 1, 60, 1) +
	row(8, 20, 30, 9, 9, 60, 1) +
	row(9, 20, 30, -1, -1, 60, 1) +
	row(4, 20, 10, 1, 1, 60, 2) +
	row(10, 20, 400_000_000, 1, 1, -1, 1)

func TestRead(t *testing.T) {
	w, err := swf.Read("f", log)
	if err != nil {
		t.Fatal(err)
	}
	got := []string{fmt.Sprint(len(w.Site.Hosts), " hosts")}
	for _, j := range w.Jobs {
		step := j.Spec.Steps[0]
		got = append(got, fmt.Sprintf("%s at %d: %d for %v of %v", j.Name, j.Submit, step.Nodes, j.Actual[0], step.Limit))
	}
	want := []string{
		"8 hosts",
		"2 at 0: 8 for 1m of 1m",
		"1 at 10000: 4 for 50s of 1m",
		"3 at 10000: 1 for 1.5s of 1.5s",
		"4 at 20000: 1 for 30s of 1m",
		"1 row left out: cancelled before starting (line 9)",
		"1 row left out: part of a job that has its own row (line 14)",
		"2 rows left out: run time zero or unknown (first on line 10)",
		"1 row left out: submit time or processors unknown (line 13)",
		"1 row left out: wider than the machine (line 12)",
		"1 row left out: run time over 3650d (line 15)",
		"1 row clamped: ran past the time asked (line 6)",
		"1 row given the run time as the limit: time asked unknown (line 7)",
	}
	if got = append(got, w.Notes...); !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestSiteWithoutMaxProcs(t *testing.T) {
	for header, hosts := range map[string]int{"; MaxProcs: -1\n; MaxNodes: 16\n": 16, "": 3} {
		w, err := swf.Read("f", header+row(1, 0, 5, 3, 3, 5, 1))
		if err != nil || len(w.Site.Hosts) != hosts || len(w.Notes) != 1 || !strings.Contains(w.Notes[0], "no MaxProcs") {
			t.Errorf("%q: got %v, %v", header, w, err)
		}
	}
}

func TestErrorsNameThePlace(t *testing.T) {
	for text, want := range map[string]string{
		";\n1 0 0 5 1 -1":                  "f:2: expected 18 numbers between spaces, found 6",
		row(1, 0, "5,5", 1, 1, 9, 1):       `f:1: field 4 (run time): "5,5"`,
		row(1, "1e30", 5, 1, 1, 9, 1):      `f:1: field 2 (submit time): "1e30" is too many`,
		row(1, 0, 5, "many", 1, 9, 1):      `f:1: field 5 (processors given): "many"`,
		"; MaxProcs: 99999999999999999999": "f:1: MaxProcs: ",
	} {
		if _, err := swf.Read("f", text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(log)
	f.Fuzz(func(t *testing.T, text string) {
		w, err := swf.Read("f", text)
		if err != nil {
			return
		}
		for _, j := range w.Jobs {
			step := j.Spec.Steps[0]
			if err := j.Spec.Validate(j.Submit); err != nil || step.Nodes > len(w.Site.Hosts) || j.Actual[0] > step.Limit {
				t.Fatalf("%+v: %v", j, err)
			}
		}
	})
}
