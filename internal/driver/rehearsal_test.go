package driver_test

import (
	"testing"
	"time"

	"charter/internal/driver/drivertest"
	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/unit"
)

func TestATaskOnARehearsedMachineKeepsItsCurfew(t *testing.T) {
	r := drivertest.New(t)
	w := r.Script(`trap '' TERM; await never`)
	w.Grant.Hosts, w.Grant.Machines, w.Grant.Span.End = nil, []ledger.MachineID{7}, unit.FromTime(time.Now()).Add(2*unit.Second)
	if got := r.Run(w); got.Outcome != job.OutOfTime {
		t.Errorf("got %+v", got)
	}
	if !r.Busy(7) || r.Busy(8) {
		t.Error("only its own machine should be busy, until it is forgotten")
	}
	if r.Do(w.Forget()); r.Busy(7) {
		t.Error("its machine is still busy")
	}
}
