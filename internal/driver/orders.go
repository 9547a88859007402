package driver

import (
	"slices"
	"strings"

	"charter/internal/driver/depot"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/runner"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/world"
)

// part is one rank of a grant.
type part struct {
	route
	grant   *grant
	station *station
	host    int
	gpus    []int
	terms   runner.Order // less the wish, and what depends on the line
	queued  bool         // in its station's queue

	offered   bool  // a runner may have been given it without Hold
	offeredOn *line // the last to do so
	known     bool  // its runner has reported on it
	withdrawn bool  // it was released here, and no runner is to hear of it
	staging   bool
	ready     bool // nothing is lacking on its host
	engine    runner.Engine
	veto      *runner.Veto
	misfired  bool // the engine has been told so

	heard     rank               // as of its runner's latest report, which may not have been passed on yet
	courier   *courier           // nil until there are reports on this line
	running   *job.Task          // as of the reports that have been passed on
	collected map[int]job.Result // by task's index
}

func (p *part) step() *job.Step { return &p.grant.spec.Steps[p.grant.step] }

func (p *part) needsStaging() bool {
	return p.stages(p.step()) || p.resumes()
}

// resumes reports whether a checkpoint must be brought to the part's host.
func (p *part) resumes() bool {
	return p.saves && slices.ContainsFunc(p.grant.tasks, func(t job.Task) bool { return t.Resumed })
}

// admit makes a grant and its parts.
func (d *Driver) admit(start world.Start) {
	g := &grant{
		id: start.Grant.ID, spec: start.Spec, step: start.Grant.Step, tasks: slices.Clone(start.Grant.Tasks), machines: start.Grant.Machines,
		startBy: start.Grant.StartBy.Add(start.Grant.Stage), early: d.now() < start.Spec.Start,
		speed: start.Grant.Speed, savers: map[int]*saver{},
	}
	d.grants[g.id] = g
	hosts := slices.AppendSeq(slices.Repeat([]int{noHost}, len(g.machines)), start.Grant.Hosts.All())
	if len(hosts) > 1 {
		g.ranks = make(ranks, len(hosts))
	}
	terms := d.terms(g, &start.Grant, hosts)
	for rank, host := range hosts {
		s := d.byHost[host]
		// A grant in the first call may have been offered by the last server.
		p := &part{grant: g, station: s, host: host, terms: terms, offered: !d.started}
		p.terms.Key = runner.Key{Grant: g.id, Rank: rank}
		if rank < len(start.Grant.GPUs) {
			p.gpus = slices.Clone(start.Grant.GPUs[rank])
		}
		p.chooseRoute(s.pool(host))
		p.ready = !p.needsStaging()
		g.parts, s.parts[p.terms.Key] = append(g.parts, p), p
		if s.line != nil {
			s.line.readyIfStaged(p)
		}
	}
	d.setAlarm(g)
}

// terms returns what the orders of all a grant's ranks have in common.
func (d *Driver) terms(g *grant, granted *plan.Grant, hosts []int) runner.Order {
	step := &g.spec.Steps[g.step]
	order := runner.Order{
		Job:     granted.Job,
		Step:    g.step,
		Tasks:   g.tasks,
		Array:   step.Array != nil,
		Command: step.Command,
		Dir:     g.spec.Dir,
		Env:     g.spec.Env,
		Size:    granted.Size,
		StartBy: g.startBy,
		Began:   granted.Began,
		Grace:   step.Grace,

		Checkpoint: step.Interrupt == job.Checkpoint,
		Restore:    granted.Restore,
		Signal:     step.Signal,
	}
	if ownsCheckpointDir(g.spec, g.step) {
		order.SavePath = step.CheckpointDir
	}
	if len(hosts) > 1 {
		for _, host := range hosts {
			order.Hosts = append(order.Hosts, d.byHost[host].address(host))
		}
	}
	return order
}

// address returns the name by which a task's other ranks may reach a host.
func (s *station) address(host int) string {
	if host == noHost {
		return localhost
	}
	name := s.config.Site.Hosts[host].Name
	if !s.remote {
		return name
	}
	address, _ := site.ParseAddress(name) // as it was when the site was read
	return address.Host
}

func (p *part) chooseRoute(pool *site.Pool) {
	spec, step := p.grant.spec, p.step()
	p.route = routeOf(p.station.config.Site, spec, step, pool)
	var named []string
	if spec.Cargo != nil {
		named = spec.Cargo.Env
	}
	if p.folder && sees(pool, spec) && spec.Cargo.Manifest == "" { // no host that lacks the folder can take the job
		p.folder = false
	}
	// A container's engine must be found by the runner later, so it too goes by the host's environment.
	if p.remote || !sees(pool, spec) || step.Container != "" {
		p.terms.Inherit, p.terms.Env = true, slices.DeleteFunc(slices.Clone(spec.Env), func(variable string) bool {
			name, _, _ := strings.Cut(variable, "=")
			return !slices.Contains(named, name)
		})
	}
	if step.Container != "" {
		p.terms.Container = &runner.Container{Image: step.Container, Env: named, Mounts: pool.SSH.Shared}
	}
	p.terms.Remote, p.terms.Outputs = p.remote, p.folder && len(step.Outputs) > 0
}

// termsOf returns a part's terms with the host's own paths and devices.
func (l *line) termsOf(p *part) runner.Order {
	order := p.terms
	if p.folder {
		order.Dir = depot.WorkFolder(order.Job).Path(l.home)
	}
	if p.saves {
		order.Saves = make(map[int]string, len(order.Tasks))
		for _, task := range order.Tasks {
			order.Saves[task.Index] = p.saveFolder(task).Path(l.home)
		}
	}
	for _, n := range p.gpus {
		order.GPUs = append(order.GPUs, l.device(p.host, n))
	}
	if order.Container != nil {
		order.Container = new(*order.Container)
		order.Container.Engine = p.engine
	}
	return order
}

// orderFor returns all that is now wanted of a part, which is then taken to have been sent.
func (l *line) orderFor(p *part) runner.Order {
	order := l.termsOf(p)
	order.Wish = p.grant.wish
	order.Hold, order.Veto = p.grant.held(), p.veto
	if p.remote || p.host == noHost {
		order.Curfew = p.grant.curfew
		order.StartBy, order.Began, order.Curfew.At = l.skew.toHost(order.StartBy), l.skew.toHost(order.Began), l.skew.toHost(order.Curfew.At)
	}
	if p.needsStaging() || p.collects() {
		l.visit(order.Job) // so that its Clear comes here
	}
	if !order.Hold || order.Veto != nil {
		p.offered, p.offeredOn = true, l
	}
	return order
}

// limits returns the time limit of each of a grant's tasks, by index.
func limits(start world.Start) map[int]unit.Duration {
	step := &start.Spec.Steps[start.Grant.Step]
	if step.Limit == 0 {
		return nil
	}
	limits := make(map[int]unit.Duration, len(start.Grant.Tasks))
	for _, task := range start.Grant.Tasks {
		limits[task.Index] = start.Grant.Limit(step, task)
	}
	return limits
}

// curfew returns how a host that has lost its server ends a task within the booked time. One that has
// not has been told to earlier.
func curfew(start world.Start) runner.Curfew {
	step := &start.Spec.Steps[start.Grant.Step]
	c := runner.Curfew{At: start.Grant.Span.End, Outcome: job.OutOfTime}
	if step.Interrupt.MayRunAgain() {
		c.Outcome = job.Interrupted
	}
	if start.Grant.Cut == plan.Signal {
		c.Notice = step.Grace
	}
	return c
}
