package driver

import (
	"fmt"
	"testing"
	"time"

	"charter/internal/job"
	"charter/internal/ranges"
	"charter/internal/site"
	"charter/internal/unit"
)

func TestReckoningGoesFromGuessesToMeasurementsOfTheSlowestHost(t *testing.T) {
	home, s := t.TempDir(), &site.Site{
		Pools: []site.Pool{
			{Name: "here", Driver: site.LocalDriver, Hosts: ranges.Range{High: 1}},
			{Name: "lab", Driver: site.SSHDriver, Hosts: ranges.Range{Low: 1, High: 3}},
		},
		Hosts: []site.Host{{Name: "a"}, {Name: "x", Pool: 1}, {Name: "y", Pool: 1}},
	}
	traffic := NewTraffic(home, s)
	expect := func(when string, step job.Step, want string) {
		t.Helper()
		spec := &job.Spec{Dir: "/work", Cargo: &job.Cargo{Size: 100 * unit.MiB}, Steps: []job.Step{step}}
		traffic.Reckon(spec, Inheritance{})
		if got := fmt.Sprint(spec.Steps[0].Stage, " ", spec.Steps[0].Collect); got != want {
			t.Errorf("%s: got %s, want %s", when, got, want)
		}
	}
	send := func(host string, took time.Duration) {
		transfer := traffic.begin(1, host, "cargo")
		transfer.began = time.Now().Add(-took)
		transfer.progress(int64(100*unit.MiB), int64(100*unit.MiB))
		transfer.measure(up)
		transfer.end()
	}
	full := job.Step{Pool: "lab", Setup: "make", Outputs: []string{"out"}}
	expect("in place", job.Step{Pool: "here"}, "0s 0s")
	expect("at first", job.Step{}, "1m44s 2s")
	expect("at first, with set-up and outputs", full, "11m44s 18s")

	send("x", 0)
	expect("with one host measured", job.Step{}, "1m44s 2s")
	send("y", 9600*time.Millisecond)
	for _, host := range []string{"x", "y"} {
		traffic.noteSetup(host, &full, 10*time.Second)
		traffic.noteCollection(host, &full, 3*time.Second)
	}
	traffic = NewTraffic(home, s)
	expect("with both, in the next server", full, "44s 8s")
}

func TestSkewIsRevisedOnlyWhenItNoLongerFits(t *testing.T) {
	// Sent at 1000 and received at 1100, by our clock.
	for _, c := range []struct {
		before, want    skew
		asked, answered unit.Time
	}{
		{0, 0, 1040, 1060},
		{0, 4960, 6040, 6060},
		{5000, 5000, 6010, 6020},
		{5000, -40, 1040, 1060},
	} {
		if got := c.before.revised(1000, c.asked, c.answered, 1100); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
