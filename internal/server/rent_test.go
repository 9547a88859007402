package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"charter/api"
)

// newRentingRig has no hosts, and rehearses with machines of two CPUs at $1 a second.
func newRentingRig(t *testing.T) *rig {
	r := newRig(t)
	for name, text := range map[string]string{
		"catalog.csv": "InstanceType,vCPUs,MemoryGiB,Price\nsmall,2,4,3600\n",
		"speeds.csv":  "profile,InstanceType,factor\ncpu,small,0.001\n",
	} {
		check(t, os.WriteFile(filepath.Join(string(r.config.Home), name), []byte(text), 0o600))
	}
	r.writeSite(`{stop: 1s, grace: 0s, pools: {sky: {catalog: catalog.csv, speeds: speeds.csv, driver: local,
  billing: {minimum: 0s}, disk: {price: 0}, address: {price: 0}}}}`)
	r.restart()
	return r
}

func (r *rig) renting(script, limit string) api.JobRequest {
	request := r.script(script)
	request.Time, request.Budget = limit, "100000"
	return request
}

// settled returns a job's machines once they are all gone.
func (r *rig) settled(id int64) (machines []api.Machine) {
	r.t.Helper()
	r.until("every machine is gone", func() bool { return r.status().Machines == 0 })
	list, err := r.Machines(r.ctx, id)
	check(r.t, err)
	return list.Machines
}

func TestAJobCostsWhatItsMachinesDo(t *testing.T) {
	t.Parallel()
	r := newRentingRig(t)
	request := r.renting(`echo "$CHARTER_RANK of $CHARTER_HOSTS"`, "1m")
	request.Nodes, request.CPUs = 2, "2"
	answer := r.accepted(r.Submit(r.ctx, request))
	equal(t, []any{*answer.AtMost, answer.Pretended, answer.Rentals[0].Machines}, []any{100000.0, true, 2})
	equal(t, r.wait(answer.ID).Attempts[0].Hosts, []string{"sky/1", "sky/2"})
	equal(t, r.output(answer.ID, api.LogQuery{Rank: new(1)}), "1 of localhost,localhost\n")

	machines := r.settled(answer.ID)
	bill := api.Charge{Spent: machines[0].Spent + machines[1].Spent, Pretended: true}
	if bill.Spent < 2 || bill.Spent > answer.Rentals[0].Cost {
		t.Errorf("the bill is %v", bill.Spent)
	}
	page, err := r.List(r.ctx, api.ListQuery{})
	check(t, err)
	equal(t, []float64{r.job(answer.ID).Cost, page.Jobs[0].Cost}, []float64{bill.Spent, bill.Spent})

	// Each machine has begun its first second by the cut, and no other.
	cut := machines[0].Launched.Add(time.Second)
	spend, err := r.Spend(r.ctx, api.SpendQuery{Cuts: []time.Time{cut}})
	check(t, err)
	equal(t, spend.Jobs, []api.JobSpend{{Job: answer.ID, Budget: 100000, Machines: 2, Charge: bill}})
	equal(t, spend.Periods[0], api.PeriodSpend{Charge: api.Charge{Spent: 2, Pretended: true}})
	if bill.Spent -= 2; bill.Spent > 0 {
		equal(t, spend.Periods[1:], []api.PeriodSpend{{Start: cut, Charge: bill}})
	}
}

func TestASpeedFactorScalesTheLimit(t *testing.T) {
	t.Parallel()
	r := newRentingRig(t)
	request := r.renting("await never", "5m")
	request.Profile = "CPU"
	answer := r.accepted(r.Submit(r.ctx, request))
	equal(t, answer.Notes, []string{"on small, profile cpu scales the time limit by 0.001"})
	equal(t, r.wait(answer.ID).Attempts[0].Outcome, "out-of-time")
}

func TestAMachineEndsWithNoServerAndItsResultsAreKept(t *testing.T) {
	t.Parallel()
	r := newRentingRig(t)
	id := r.submit(r.renting("echo; await go; echo > ended", "4s"))
	r.awaitOutput(id)
	list, err := r.Machines(r.ctx, id)
	check(t, err)
	r.stop()
	r.touch("go")
	r.awaitFile("ended")
	funded := list.Machines[0].End
	time.Sleep(time.Until(funded))

	r.start()
	equal(t, r.wait(id).State, api.Done)
	machine := r.settled(id)[0]
	equal(t, []any{machine.Ending, machine.End}, []any{"unfunded", funded})
}

func TestAServerStaysUntilItsMachinesAreGone(t *testing.T) {
	t.Parallel()
	r := newRentingRig(t)
	id := r.submit(r.renting("echo; await go", "1m"))
	r.awaitOutput(id)
	r.stop()
	r.config.IdleExit = time.Millisecond
	r.start()
	r.touch("go")
	r.awaitExit()

	r.writeSite(twoHosts) // which no server would take while a machine is left
	r.config.IdleExit = 0
	r.start()
	equal(t, r.settled(id)[0].Ending, "given-back")
}

func TestALargePlanIsSummedUp(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	request := api.JobRequest{Dir: r.dir, Deadline: inHours(24)}
	for i := range 150 {
		request.Steps = append(request.Steps, api.StepRequest{Name: fmt.Sprint(i), Command: []string{"true"}, Time: "1m"})
	}
	answer := r.accepted(r.Quote(r.ctx, request))
	equal(t, []int{len(answer.Plan), answer.MoreSegments, len(answer.Owned), answer.Owned[0].Tasks}, []int{100, 50, 1, 150})
}

func TestTheStepsOfAGraphAreChecked(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	step := api.StepRequest{Name: "a", Command: []string{"printf", "caf\xe9"}}
	request := api.JobRequest{Dir: r.dir, Steps: []api.StepRequest{step, step}}
	_, err := r.Submit(r.ctx, request)
	expectError(t, err, api.Invalid, "steps[1].name", "a name of its own")

	request.Steps[1].Name, request.Steps[1].After, request.Time = "b", []string{"a"}, "1m"
	_, err = r.Submit(r.ctx, request)
	expectError(t, err, api.Invalid, "time", "give it to each step")

	request.Time = ""
	id := r.wait(r.submit(request)).ID
	equal(t, r.output(id, api.LogQuery{}), "caf\xe9caf\xe9")
}
