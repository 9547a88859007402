package lwf

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"charter/internal/job"
	"charter/internal/unit"
	"charter/internal/workload"
)

// leases turns lease requests into jobs.
type leases struct {
	jobs     []workload.Job
	lineOfID map[string]int

	empty, untimely                            workload.Tally // left out
	clamped, enlarged, undated, otherResources workload.Tally // changed
}

func (l *leases) note(w *workload.Workload) {
	note := func(t workload.Tally, what string) { w.NoteAbout("lease", t, what) }
	note(l.empty, "left out: duration zero")
	note(l.untimely, fmt.Sprintf("left out: start or deadline out of order, or over %d years ahead", job.Horizon/unit.Year))
	note(l.clamped, "clamped: real duration past the duration")
	note(l.enlarged, "given VMs of one size, which covers each size asked for")
	note(l.undated, "given no deadline: Haizea heeds one only with an exact start")
	note(l.otherResources, "given CPU and Memory only: other resources are not used")
}

func (l *leases) add(request *element) error {
	lease := request.child("lease")
	j := workload.Job{Line: request.line}
	var step job.Step
	err := cmp.Or(
		l.readName(lease, &j.Name),
		readInto(&j.Submit, request, "arrival", parseTime),
		l.readStep(lease, &step),
		l.readTerms(lease, &j.Spec),
	)
	actual := step.Limit
	if err := cmp.Or(err, readInto(&actual, request.child("realduration"), "time", parseTime)); err != nil {
		return err
	}
	if step.Limit == 0 { // which a step would take for no limit
		l.empty.Add(j.Line)
		return nil
	}
	step.Name, j.Spec.Name = j.Name, j.Name
	j.Spec.Steps, j.Actual = []job.Step{step}, []unit.Duration{min(actual, step.Limit)}
	if err := j.Spec.Validate(j.Submit); isUntimely(err) {
		l.untimely.Add(j.Line)
		return nil
	} else if err != nil {
		return lease.errorf("%w", err)
	}
	if actual > step.Limit {
		l.clamped.Add(j.Line)
	}
	l.jobs = append(l.jobs, j)
	return nil
}

// isUntimely reports whether a lease is well formed and asks for times that nobody could grant.
// Haizea rejects such a lease and goes on, so it is no fault of the file.
func isUntimely(err error) bool {
	fault, ok := errors.AsType[*job.FieldError](err)
	return ok && (fault.Field == "at" || fault.Field == "start" || fault.Field == "deadline")
}

// readName names a lease by its id, or else by its position in the file.
func (l *leases) readName(lease *element, name *string) error {
	*name = cmp.Or(lease.attribute("id"), strconv.Itoa(len(l.lineOfID)+1))
	if line, repeated := l.lineOfID[*name]; repeated {
		return lease.errorf("the lease on line %d is also named %.40q; give each its own id", line, *name)
	}
	l.lineOfID[*name] = lease.line
	return nil
}

func (l *leases) readStep(lease *element, step *job.Step) error {
	vms, err := readNodes(lease.child("nodes"))
	if err != nil {
		return err
	}
	if len(vms.sets) > 1 {
		l.enlarged.Add(lease.line)
	}
	if vms.hasOthers {
		l.otherResources.Add(lease.line)
	}
	step.Nodes, step.Need = vms.count, vms.largest()
	if step.Interrupt, err = parsePreemptible(cmp.Or(lease.attribute("preemptible"), "false")); err != nil {
		return lease.errorf("preemptible: %w", err)
	}
	if step.Image, err = readImage(lease.child("software", "disk-image")); err != nil {
		return err
	}
	return readInto(&step.Limit, lease.child("duration"), "time", parseTime)
}

func readImage(e *element) (*job.Image, error) {
	if e == nil {
		return nil, nil
	}
	image := new(job.Image)
	return image, cmp.Or(readInto(&image.Name, e, "id", parseName), readInto(&image.Size, e, "size", parseMegabytes))
}

// readTerms reads what kind of lease it is, and when it must run.
func (l *leases) readTerms(lease *element, spec *job.Spec) error {
	exact, deadline := lease.child("start", "exact"), lease.child("deadline")
	switch {
	case exact != nil && deadline != nil:
		spec.Kind = job.Deadline
	case exact != nil:
		spec.Kind = job.Reservation
	case lease.child("start", "now") != nil:
		spec.Kind = job.Immediate
	default:
		spec.Kind = job.BestEffort
	}
	if exact == nil && deadline != nil {
		l.undated.Add(lease.line)
		return nil
	}
	return cmp.Or(readInto(&spec.Start, exact, "time", parseTime), readInto(&spec.Deadline, deadline, "time", parseTime))
}
