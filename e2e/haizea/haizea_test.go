//go:build e2e

package haizea

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"charter/internal/format"
	"charter/internal/job"
	"charter/internal/policy"
	"charter/internal/sim"
	"charter/internal/unit"
)

const samples = "../../../shared/data/haizea"

// differing lists the leases that single-slot accepts and Haizea does not, by result.
var differing = map[string][]string{
	// Haizea rejects this one, though it has hosts, when two images must arrive by the same moment.
	"reuse2.transfer": {"2"},
}

func TestEverySample(t *testing.T) {
	results, _ := filepath.Glob(filepath.Join(samples, "expected", "*.csv"))
	if len(results) == 0 {
		t.Skip("there are no results in " + samples)
	}
	for _, path := range results {
		name := strings.TrimSuffix(filepath.Base(path), ".csv")
		t.Run(name, func(t *testing.T) {
			theirs := acceptedByHaizea(t, path)
			if ours := accepted(t, name, "replan"); len(ours) < len(theirs) {
				t.Errorf("the default accepts %v, and Haizea %v", ours, theirs)
			}
			want := slices.Sorted(slices.Values(slices.Concat(theirs, differing[name])))
			if ours := accepted(t, name, "single-slot"); !slices.Equal(ours, want) {
				t.Errorf("single-slot accepts %v, want %v", ours, want)
			}
		})
	}
}

func acceptedByHaizea(t *testing.T, path string) []string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	id, state := slices.Index(rows[0], "id"), slices.Index(rows[0], "state")
	var ids []string
	for _, row := range rows[1:] {
		if row[state] == "Done" {
			ids = append(ids, row[id])
		}
	}
	return slices.Sorted(slices.Values(ids))
}

// accepted replays SAMPLE.PROFILE under Haizea's settings for that profile.
func accepted(t *testing.T, name, admission string) []string {
	t.Helper()
	sample, profile, _ := strings.Cut(name, ".")
	w, err := format.ReadWorkload(filepath.Join(samples, sample+".lwf"), "")
	if err != nil {
		t.Fatal(err)
	}
	for i := range w.Jobs {
		if step := &w.Jobs[i].Spec.Steps[0]; profile == "nosusp" && step.Interrupt == job.Checkpoint {
			step.Interrupt = job.Restart
		}
	}
	if profile == "transfer" {
		w.Site.Bandwidth = unit.Rate(100 * unit.MiB / 8)
	}
	policies, err := policy.Choose(map[string]string{"admission": admission})
	if err != nil {
		t.Fatal(err)
	}
	var ids []string
	for i, j := range sim.Replay(w, w.Site, policies, nil).Jobs {
		if !j.Refused() {
			ids = append(ids, w.Jobs[i].Name)
		}
		if !j.Refused() && (j.State != job.Done || j.DoneBy != 0 && j.Finish > j.DoneBy) {
			t.Errorf("%s accepts lease %s, which ends as %+v", admission, w.Jobs[i].Name, j)
		}
	}
	return slices.Sorted(slices.Values(ids))
}
