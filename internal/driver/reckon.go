package driver

import (
	"cmp"

	"charter/internal/job"
	"charter/internal/site"
	"charter/internal/unit"
)

// safety is how many times as long as expected is booked.
const safety = 2

// What is expected of a host before it has been measured.
const (
	guessedRate       = unit.Rate(2 * unit.MiB)
	guessedSetup      = 5 * unit.Minute
	guessedOutputs    = 16 * unit.MiB
	guessedCheckpoint = 64 * unit.MiB // of a task that books no memory
)

// What is expected of any host.
const (
	roundTrips     = unit.Second // all those of one staging or collection
	diskRate       = unit.Rate(100 * unit.MiB)
	filesPerSecond = 2000
)

// Inheritance is what a job is to get from those that it waits for.
type Inheritance struct {
	Size  unit.Bytes  // of the outputs that are known
	Steps []*job.Step // whose outputs are yet to come
}

// Reckon sets the Stage and Collect of each of a job's steps, for the slowest host that it may get. They
// are zero for a step that runs in place on this machine with nothing to set up.
func (t *Traffic) Reckon(spec *job.Spec, due Inheritance) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range spec.Steps {
		step := &spec.Steps[i]
		step.Stage, step.Collect = 0, 0
		for _, pool := range PoolsOf(t.site, step) {
			r := routeOf(t.site, spec, step, pool)
			if r.folder && spec.Cargo == nil || !r.stages(step) && !r.collects() {
				continue
			}
			hosts := t.site.Hosts[pool.Hosts.Low:pool.Hosts.High]
			if len(hosts) == 0 { // a rehearsal's, which are all this machine
				hosts = make([]site.Host, 1)
			}
			for _, host := range hosts {
				f := forecast{r, cmp.Or(t.measured[stationName(pool, host)], new(measurements))}
				step.Stage = max(step.Stage, f.stage(spec, step, due).Times(safety).Ceil(unit.Second))
				step.Collect = max(step.Collect, f.collect(step).Times(safety).Ceil(unit.Second))
			}
		}
	}
}

// forecast says what to expect of one route to one host.
type forecast struct {
	route
	*measurements
}

func (f forecast) rate(way direction) unit.Rate {
	if !f.remote {
		return diskRate
	}
	return cmp.Or(f.Rates[way], guessedRate)
}

func (f forecast) stage(spec *job.Spec, step *job.Step, due Inheritance) unit.Duration {
	if !f.stages(step) && !f.saves {
		return 0
	}
	total := roundTrips
	if c := spec.Cargo; f.folder {
		total += f.rate(up).Time(c.Size) + diskRate.Time(c.Size) + unit.Duration(c.Files)*unit.Second/filesPerSecond
		for _, parent := range step.After {
			total += f.sentBack(&spec.Steps[parent])
		}
	}
	if f.inherits {
		total += f.rate(up).Time(due.Size) + diskRate.Time(due.Size)
		for _, earlier := range due.Steps {
			total += f.sentBack(earlier)
		}
	}
	if f.saves {
		total += f.sentBack(step)
	}
	if step.Setup != "" || step.Container != "" {
		took, _ := f.took(setupOf(step))
		total += cmp.Or(took, guessedSetup)
	}
	return total
}

func (f forecast) collect(step *job.Step) unit.Duration {
	if !f.collects() {
		return 0
	}
	return roundTrips + f.gathering(step)
}

// gathering returns how long the files that one of a step's tasks leaves take to come from the host.
func (f forecast) gathering(step *job.Step) unit.Duration {
	var size unit.Bytes
	if f.folder && len(step.Outputs) > 0 {
		size += guessedOutputs
	}
	if took, known := f.took(collectionOf(step)); known && (size > 0 || f.saves) {
		return took
	}
	if f.saves {
		size += cmp.Or(step.Need.Memory, guessedCheckpoint)
	}
	return f.rate(down).Time(size)
}

// sentBack returns how long those files take to go to the host.
func (f forecast) sentBack(step *job.Step) unit.Duration {
	return unit.Duration(float64(f.gathering(step)) * max(1, float64(f.rate(down))/float64(f.rate(up))))
}
