package plan

import (
	"cmp"
	"slices"
	"strings"

	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/site"
	"charter/internal/unit"
)

// Plan is what is booked for one job, besides its grants.
type Plan struct {
	Segments []*Segment `json:"segments,omitempty"`
	Rentals  []*Rental  `json:"rentals,omitempty"`
}

// Bill returns what the plan's rentals are billed if they end as planned.
func (p Plan) Bill() (cost unit.Money) {
	for _, r := range p.Rentals {
		cost += r.Cost()
	}
	return cost
}

// Held returns what the plan's rentals take of its job's budget.
func (p Plan) Held() (held unit.Money) {
	for _, r := range p.Rentals {
		held += r.Held()
	}
	return held
}

// Rental books one machine for one job: a host that is yet to be. Its slots lie between Ready and the
// time, before the end of its span, that the cloud books for a stop.
//
// Like a segment, it never changes once made.
type Rental struct {
	Job    job.ID    `json:"-"`
	Number int       `json:"number"` // in its job, from 1
	Pool   string    `json:"pool"`
	Type   string    `json:"type"`
	Zone   string    `json:"zone,omitempty"` // of a spot machine, which backs no promise: it has only exposed slots
	Span   unit.Span `json:"span"`           // from its launch to its end
	Ready  unit.Time `json:"ready"`
	Keep   unit.Time `json:"-"` // in a Demand: it lasts until then, even if it has no slot

	// Once it has been launched, a plan may change only its end.
	Machine ledger.MachineID `json:"machine,omitempty"`
	Funded  unit.Duration    `json:"-"` // as in the ledger: money stays held for this long a life, whatever the plan
	Reading ledger.Reading   `json:"-"`
	State   ledger.State     `json:"-"`

	Offering *Offering `json:"-"` // that Pool and Type name; the book fills it in
}

// Cost returns the most that the rental is billed if it ends as planned.
func (r *Rental) Cost() unit.Money { return r.Reading.Most(r.Offering.Tariff, r.Span.Length()) }

// Source returns where the rental comes from.
func (r *Rental) Source() Source { return Source{r.Pool, r.Type, r.Zone} }

// Until returns a copy with another end.
func (r *Rental) Until(end unit.Time) *Rental {
	changed := *r
	changed.Span.End, changed.Keep = end, 0
	return &changed
}

// Works returns the span in which its slots must lie.
func (r *Rental) Works() unit.Span {
	return unit.Span{Start: r.Ready, End: r.Span.End.Add(-r.Offering.Stop)}
}

// Open reports whether a plan may use or change the rental: whether its end has yet to be ordered.
func (r *Rental) Open() bool { return r.State != ledger.Returned }

// Held returns what the rental takes of its job's budget.
func (r *Rental) Held() unit.Money {
	return r.Reading.Most(r.Offering.Tariff, max(r.Span.Length(), r.Funded))
}

// Offering is a machine type in a cloud, as one job may rent it.
type Offering struct {
	*site.MachineType
	Pool  string
	Cloud int           // its index in the site; -1 for a machine whose pool has been removed
	Boot  unit.Duration // from a launch until it can work for the job, staging and set-up included
	Stop  unit.Duration
	Bid   unit.Money // zero, unless it is for spot machines; its tariff is then at this price
	From  unit.Time  // none is launched before it, since the last launch failed
}

// Rent returns a rental with no slots yet, which is launched at a time.
func (o *Offering) Rent(id job.ID, number int, launch unit.Time) *Rental {
	ready := launch.Add(o.Boot)
	return &Rental{
		Job: id, Number: number, Pool: o.Pool, Type: o.Name, Offering: o,
		Span: unit.Span{Start: launch, End: ready.Add(o.Stop)}, Ready: ready,
	}
}

// Suits reports whether such a machine, if it were empty, could be a node of one of the step's tasks.
func (o *Offering) Suits(step *job.Step) bool {
	return o.Size.Covers(step.Need) && (o.Bid == 0 || step.Interrupt.MayRunAgain()) &&
		(!step.Tied || slices.Contains(step.SeenBy, o.Pool)) && (step.Pool == "" || step.Pool == o.Pool) &&
		(step.Need.GPUs == 0 || step.GPUType != "" && strings.EqualFold(step.GPUType, o.GPUType))
}

// Serves reports whether such machines may be rented for a step. A GPU is rented only for a step that names
// its type, though other steps may then share its machine.
func (o *Offering) Serves(s *site.Site, step *job.Step) bool {
	return o.Runs(s, step) && (o.Size.GPUs == 0 || step.Need.GPUs > 0)
}

// Runs reports whether such machines suit a step, and the quota allows enough of them for one of its tasks.
func (o *Offering) Runs(s *site.Site, step *job.Step) bool {
	return o.Suits(step) && s.Clouds[o.Cloud].Quota.Amount().Holds(site.QuotaFor(o.Size)) >= step.Nodes
}

// Speed returns what the step's limit is scaled by on such a machine.
func (o *Offering) Speed(step *job.Step) unit.Factor {
	return cmp.Or(o.Speeds[step.Profile], unit.Same)
}

// Offerings returns what may be rented for a job, by cloud and then by name. Money is held against time
// limits, so there is nothing for a job that lacks one.
func Offerings(s *site.Site, spec *job.Spec) []*Offering {
	if len(s.Clouds) == 0 || slices.ContainsFunc(spec.Steps, func(step job.Step) bool { return step.Limit == 0 }) {
		return nil
	}
	var offerings []*Offering
	steps, staging := Shapes(spec), Staging(s, spec)
	interruptible := slices.ContainsFunc(spec.Steps, func(step job.Step) bool { return step.Interrupt.MayRunAgain() })
	for c := range s.Clouds {
		cloud := &s.Clouds[c]
		for t := range cloud.Types {
			o := Offering{MachineType: &cloud.Types[t], Pool: cloud.Name, Cloud: c, Boot: cloud.Boot + staging, Stop: cloud.Stop}
			if !welcomes(spec, o.MachineType) || !slices.ContainsFunc(steps, func(step *job.Step) bool { return o.Serves(s, step) }) {
				continue
			}
			if !cloud.SpotOnly {
				offerings = append(offerings, new(o))
			}
			if cloud.Spot != nil && interruptible {
				offerings = append(offerings, o.onSpot(spec.MaxPrice, cloud.Spot.MaxPrice))
			}
		}
	}
	return offerings
}

// onSpot returns the offering in the spot market, at a job's bid. The pool's is the default and the most, or else
// the on-demand price is, since a higher bid would only hold more money.
func (o Offering) onSpot(bid, most unit.Money) *Offering {
	most = cmp.Or(most, o.Tariff.Hourly-o.Extras)
	o.Bid, o.MachineType = min(cmp.Or(bid, most), most), new(*o.MachineType)
	o.Tariff.Hourly = o.Bid + o.Extras
	return &o
}

// Launchable returns the offerings of the pools that have a driver. The others can only be quoted.
func Launchable(s *site.Site, offerings []*Offering) []*Offering {
	return slices.DeleteFunc(slices.Clone(offerings), func(o *Offering) bool { return s.Clouds[o.Cloud].Driver == "" })
}

// welcomes reports whether a job will have machines of a type's kind, whatever their size.
func welcomes(spec *job.Spec, t *site.MachineType) bool {
	arch := cmp.Or(spec.Arch, "amd64")
	return (spec.Burstable || !t.Burstable) && (arch == job.AnyArch || t.Arch == "" || t.Arch == arch)
}

// Shapes returns the first of a job's steps of each kind, of those that differ in which machines suit them.
func Shapes(spec *job.Spec) []*job.Step {
	type shape struct {
		pool, gpuType       string
		need                unit.Resources
		nodes               int
		interruptible, tied bool
	}
	var steps []*job.Step
	seen := map[shape]bool{}
	for i := range spec.Steps {
		step := &spec.Steps[i]
		if key := (shape{step.Pool, step.GPUType, step.Need, step.Nodes, step.Interrupt.MayRunAgain(), step.Tied}); !seen[key] {
			steps, seen[key] = append(steps, step), true
		}
	}
	return steps
}

// Staging returns how long a new machine takes to be made ready for every step of a job.
func Staging(s *site.Site, spec *job.Spec) unit.Duration {
	type preparation struct{ setup, container, image string }
	var total unit.Duration
	seen := map[preparation]bool{}
	for i := range spec.Steps {
		step := &spec.Steps[i]
		key := preparation{setup: step.Setup, container: step.Container}
		if step.Image != nil {
			key.image = step.Image.Name
		}
		if !seen[key] {
			total, seen[key] = total+StageTime(s, step), true
		}
	}
	return total
}
