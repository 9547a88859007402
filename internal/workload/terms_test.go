package workload_test

import (
	"fmt"
	"strings"
	"testing"

	"charter/internal/format/workloadcsv"
	"charter/internal/job"
	"charter/internal/unit"
	"charter/internal/workload"
)

func TestSupplyKeepsAJobsOwnTerms(t *testing.T) {
	for row, want := range map[string]string{
		"60,,,,":              "deadline 1h10s $5.00 soonest",
		"60,,100,2,cheapest":  "deadline 1m40s $2.00 cheapest",
		"60,immediate,,0,":    "immediate 0s $0.00 soonest",
		"none,best-effort,,,": `f:2: job "a" cannot be given a deadline of 1h: time: deadline jobs need a time limit`,
	} {
		w, err := workloadcsv.Read("f", "id,submit,actual,duration,kind,deadline,budget,goal\na,10,5,"+row)
		if err != nil {
			t.Fatal(err)
		}
		err = w.Supply("f", workload.Terms{Deadline: unit.Hour, Budget: 5 * unit.Dollar, Goal: job.Soonest})
		spec := w.Jobs[0].Spec
		got := fmt.Sprintf("%s %v %v %s", spec.Kind, spec.Deadline.Sub(0), spec.Budget, spec.Goal)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", row, got, want)
		}
	}
}
