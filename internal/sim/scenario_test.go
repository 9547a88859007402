package sim

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"charter/internal/format/workloadcsv"
	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/plan"
	"charter/internal/policy"
	"charter/internal/policy/admission"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/workload"
	"charter/internal/world"
)

var update = flag.Bool("update", false, "rewrite the log of each scenario")

// scenario plays one file of testdata/scenario: a comment that works the case out, then site.yaml,
// jobs.csv, optional events, and the log that must come of them. An event is a line of words, in seconds:
//
//	TIME cancel JOB           TIME extend JOB LIMIT        TIME why JOB
//	TIME fail JOB             its next attempt to start exits with 1
//	TIME fake JOB             from now on it exits on its signal without a save
//	TIME take JOB N           submit it again with the Nth offer of its refusal
//	TIME crash DOWNTIME       TIME lose HOST OUTAGE        TIME jump SECONDS
//	TIME drain HOST [WITHIN]  TIME maintain HOST FROM TO   TIME lost HOST
//	TIME cut HOST OUTAGE      TIME busy HOST [GPU]...      TIME full HOST
//	TIME budget JOB DOLLARS   TIME launch FATE             the next one: no-capacity, over-quota, or its boot time
//	TIME restored JOB TOOK    TIME revert JOB WORKED       its newest save is bad, and its task is lost
//	TIME dawdle SECONDS       from now on each save takes that much longer than the site says
//	TIME slow TYPE FACTOR     tasks take so many times as long there as the speed table says
type scenario struct {
	*rig
	jobs    map[string]*workload.Job
	ids     map[string]job.ID
	offers  map[string][]job.Offer
	failing map[string]bool
	fated   []string // for the next launches
	slow    map[string]float64
	log     strings.Builder
}

const scenarios = "testdata/scenario"

func readScenario(name string) (*txtar.Archive, map[string]string) {
	archive, files := must(txtar.ParseFile(filepath.Join(scenarios, name))), map[string]string{}
	for _, file := range archive.Files {
		files[file.Name] = string(file.Data)
	}
	return archive, files
}

func TestScenarios(t *testing.T) {
	t.Parallel()
	for _, entry := range must(os.ReadDir(scenarios)) {
		t.Run(strings.TrimSuffix(entry.Name(), ".txtar"), func(t *testing.T) {
			archive, files := readScenario(entry.Name())
			switch got := playScenario(t, files, nil); {
			case *update:
				archive.Files[len(archive.Files)-1].Data = []byte(got)
				if err := os.WriteFile(filepath.Join(scenarios, entry.Name()), txtar.Format(archive), 0o666); err != nil {
					t.Fatal(err)
				}
			case got != files["log"]:
				t.Errorf("got\n%swant\n%s", got, files["log"])
			}
		})
	}
}

func TestEachRuleOfSwapBackfillIsNeeded(t *testing.T) {
	for name, rule := range map[string]admission.Rule{
		"multiple-slots": admission.MultipleSlots, "swapping": admission.Swapping,
		"preemption": admission.Preemption, "backfilling": admission.Backfilling,
	} {
		_, files := readScenario("swap-backfill-" + name + ".txtar")
		without := playScenario(t, files, admission.SwapBackfill{Without: rule})
		if strings.Contains(files["log"], "refused") || !strings.Contains(without, "refused") {
			t.Errorf("with %s:\n%swithout:\n%s", name, files["log"], without)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// playScenario returns the log. instead, unless nil, takes the place of the site's admission policy.
func playScenario(t *testing.T, files map[string]string, instead plan.Admission) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s := must(site.Parse(filepath.Join(dir, "site.yaml"), []byte("margin: 0s\n"+files["site.yaml"]), site.Options{Simulated: true}))
	w := must(workloadcsv.Read("jobs.csv", files["jobs.csv"]))
	policies := must(policy.Choose(s.Policy))
	policies.Admission = cmp.Or(instead, policies.Admission)
	sc := &scenario{
		rig:  newRig(t, s, policies),
		jobs: map[string]*workload.Job{}, ids: map[string]job.ID{},
		offers: map[string][]job.Offer{}, failing: map[string]bool{}, slow: map[string]float64{},
	}
	sc.fates, sc.narrate, sc.launching, sc.told = sc.scriptedFate, sc.tell, sc.scriptedLaunch, sc.tellOfMachine
	sc.notified = func(n world.Notify) { sc.say("%s is at risk: %s", n.Spec.Name, n.Risk) }
	for i := range w.Jobs {
		j := &w.Jobs[i]
		sc.jobs[j.Name], j.Spec.Name, j.Spec.Notify = j, j.Name, "true"
		sc.actions.Push(j.Submit, func() {
			for _, parent := range j.After {
				j.Spec.After = append(j.Spec.After, sc.ids[w.Jobs[parent].Name])
			}
			sc.request(j.Name, &j.Spec)
		})
	}
	for line := range strings.Lines(files["events"]) {
		words := strings.Fields(line)
		sc.actions.Push(unit.Time(secondsIn(words[0])), func() { sc.perform(words[1], words[2:]) })
	}
	sc.run()
	sc.witness.checkSettled()
	for _, row := range inOrder(sc.disk.jobs) {
		if j := row.Job; j.State != job.Done || j.Risk != "" {
			fmt.Fprintf(&sc.log, "in the end %s is %s: %s\n", j.Spec.Name, j.State, cmp.Or(j.Reason, "late, since "+j.Risk))
		}
	}
	return sc.log.String()
}

func secondsIn(word string) unit.Duration {
	return unit.Duration(must(strconv.ParseFloat(word, 64)) * float64(unit.Second))
}

func (sc *scenario) say(format string, args ...any) {
	fmt.Fprintf(&sc.log, "%5s %s\n", moment(sc.hosts.now), fmt.Sprintf(format, args...))
}

func (sc *scenario) scriptedLaunch(_ *Machine, boot unit.Duration) launchFate {
	if len(sc.fated) == 0 {
		return launchFate{boot: boot}
	}
	fate := ledger.Ending(sc.fated[0])
	if sc.fated = sc.fated[1:]; fate == ledger.NoCapacity || fate == ledger.OverQuota {
		return launchFate{refusal: fate}
	}
	return launchFate{boot: secondsIn(string(fate))}
}

func (sc *scenario) tellOfMachine(m *Machine, event world.Event) {
	switch name := strings.TrimSpace(fmt.Sprintf("machine %d, %s %s", m.ID, m.Type, m.Zone)); event.(type) {
	case world.Launched:
		sc.say("%s, is launched", name)
	case world.Warned:
		sc.say("%s, has notice", name)
	case world.Gone:
		sc.say("%s, ends for %v: %s", name, m.Spent(unit.Never), m.Ending)
	}
}

func (sc *scenario) scriptedFate(g *plan.Grant, _ job.Task) (unit.Duration, int) {
	name, code := sc.disk.jobs[g.Job].Job.Spec.Name, 0
	if sc.failing[name] {
		sc.failing[name], code = false, 1
	}
	length := sc.jobs[name].Actual[g.Step]
	if g.Machines != nil {
		length = unit.Duration(float64(length) * cmp.Or(sc.slow[sc.disk.machines[g.Machines[0]].Type], 1))
	}
	return length, code
}

func (sc *scenario) tell(x *execution, news string) {
	step := &sc.disk.jobs[x.Job].Job.Spec.Steps[x.Step]
	name := step.Name
	if step.Array != nil {
		name += fmt.Sprintf("[%d]", x.Tasks[0].Index)
	}
	sc.say("%s %s", name, news)
}

func (sc *scenario) request(name string, spec *job.Spec) {
	sc.submit(spec, false, func(a world.Answer) {
		sc.ids[name], sc.offers[name] = a.Job, a.Offers
		if !a.Accepted || spec.Promised() {
			sc.hear(name)(a)
		}
	})
}

// hear returns a function that logs the answer to a request.
func (sc *scenario) hear(request string) func(world.Answer) {
	return func(a world.Answer) {
		switch {
		case a.Err != nil:
			sc.say("%s is an error: %v", request, a.Err)
		case a.Accepted && a.Moved > 0 && len(a.Plan) > 0:
			sc.say("%s is accepted, booked from %s, moving %d", request, moment(a.Plan[0].Span.Start), a.Moved)
		case a.Accepted && len(a.Plan) > 0:
			sc.say("%s is accepted, booked from %s", request, moment(a.Plan[0].Span.Start))
		case a.Accepted:
			sc.say("%s is accepted", request)
		default:
			sc.say("%s is refused: %s", request, a.Reason)
		}
		for _, offer := range a.Offers {
			sc.say("  offer%s", describe(offer))
		}
	}
}

func describe(o job.Offer) string {
	text := ""
	add := func(given bool, flag string, value any) {
		if given {
			text += fmt.Sprint(" ", flag, " ", value)
		}
	}
	add(o.Deadline != 0, "deadline", moment(o.Deadline))
	add(o.Budget != 0, "budget", o.Budget)
	add(o.At != 0, "at", moment(o.At))
	add(o.Nodes != 0, "nodes", o.Nodes)
	add(o.CPUs != 0, "cpus", o.CPUs)
	add(o.Memory != 0, "memory", o.Memory)
	add(o.AtOnce != 0, "at once", o.AtOnce)
	add(o.Checkpoint, "interrupt", job.Checkpoint)
	return text
}

func (sc *scenario) executionOf(id job.ID) *execution {
	all := inOrder(sc.hosts.executions)
	return all[slices.IndexFunc(all, func(x *execution) bool { return x.Job == id })]
}

func (sc *scenario) perform(verb string, args []string) {
	id, hear := sc.ids[args[0]], sc.hear(verb+" "+args[0])
	host, _ := sc.site.HostNumber(args[0])
	switch verb {
	case "cancel":
		sc.ask(func(t world.Ticket) world.Event { return world.Cancel{Ticket: t, Job: id} }, hear)
	case "extend":
		sc.ask(func(t world.Ticket) world.Event { return world.Extend{Ticket: t, Job: id, Limit: secondsIn(args[1])} }, hear)
	case "budget":
		sc.ask(func(t world.Ticket) world.Event {
			return world.Extend{Ticket: t, Job: id, Budget: must(unit.ParseMoney(args[1]))}
		}, hear)
	case "launch":
		sc.fated = append(sc.fated, args[0])
	case "slow":
		sc.slow[args[0]] = must(strconv.ParseFloat(args[1], 64))
	case "why":
		sc.engine.Advance(sc.clock())
		detail, _ := sc.engine.Explain(id)
		sc.say("%s waits: %s", args[0], detail.Why)
	case "fail":
		sc.failing[args[0]] = true
	case "fake":
		sc.saving = func(g *plan.Grant) (bool, unit.Duration) { return sc.disk.jobs[g.Job].Job.Spec.Name != args[0], 0 }
	case "dawdle":
		sc.saving = func(*plan.Grant) (bool, unit.Duration) { return true, secondsIn(args[0]) }
	case "restored":
		sc.inbox.Push(sc.hosts.now, world.Restored{Grant: sc.executionOf(id).ID, Took: secondsIn(args[1])})
	case "revert":
		x := sc.executionOf(id)
		x.report(world.Reverted{Grant: x.ID, Task: x.Tasks[0].Index, Worked: secondsIn(args[1])})
		x.cutShort(job.Lost, sc.hosts.now)
	case "take":
		sc.request(args[0], sc.offers[args[0]][must(strconv.Atoi(args[1]))-1].Apply(&sc.jobs[args[0]].Spec))
	case "drain":
		service := world.Service{Hosts: []int{host}, Drain: true}
		if len(args) > 1 {
			service.Within = secondsIn(args[1])
		}
		sc.ask(func(t world.Ticket) world.Event { service.Ticket = t; return service }, hear)
	case "lost":
		sc.ask(func(t world.Ticket) world.Event { return world.Service{Ticket: t, Hosts: []int{host}, Lost: true} }, hear)
	case "cut":
		sc.cutOff(host, secondsIn(args[1]))
	case "full":
		sc.inbox.Push(sc.hosts.now, world.Occupied{Host: host, Unfit: "its disk is full"})
	case "busy":
		use := world.Occupied{Host: host}
		for _, gpu := range args[1:] {
			use.GPUs = append(use.GPUs, must(strconv.Atoi(gpu)))
		}
		sc.inbox.Push(sc.hosts.now, use)
	case "maintain":
		span := unit.Span{Start: unit.Time(secondsIn(args[1])), End: unit.Time(secondsIn(args[2]))}
		sc.ask(func(t world.Ticket) world.Event {
			return world.Service{Ticket: t, Hosts: []int{host}, Maintenance: span}
		}, hear)
	case "crash":
		sc.say("the server dies")
		sc.crash(secondsIn(args[0]))
	case "lose":
		sc.lose(host, secondsIn(args[1]))
	case "jump":
		sc.jump(secondsIn(args[0]))
	default:
		sc.Fatalf("no such event: %s", verb)
	}
	sc.witness.faulty = sc.witness.faulty || slices.Contains([]string{"crash", "lose", "jump", "cut", "full", "busy", "launch"}, verb)
}
