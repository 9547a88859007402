package server

import (
	"strconv"
	"time"

	"charter/api"
	"charter/internal/engine"
	"charter/internal/job"
	"charter/internal/world"
)

// renderAnswer takes the spec of a submit or a quote, and nil for any other request.
func renderAnswer(e *engine.Engine, a world.Answer, spec *job.Spec) *api.Answer {
	answer := &api.Answer{
		Accepted: a.Accepted,
		ID:       int64(a.Job),
		DoneBy:   renderTime(a.DoneBy),
		Expected: renderEnd(a.Expected),
		Plan:     renderPlan(e, a.Plan),
		Reason:   a.Reason,
		Offers:   each(a.Offers, func(offer job.Offer) api.Offer { return renderOffer(offer, spec) }),
	}
	if a.Accepted && (spec != nil || a.Job != 0) {
		answer.AtMost = new(0.0) // every host is owned
	}
	if a.Accepted && spec != nil {
		answer.Cargo = renderCargo(spec.Cargo)
	}
	return answer
}

func renderOffer(offer job.Offer, refused *job.Spec) (o api.Offer) {
	flag := func(name, value string) string {
		o.Flags = append(o.Flags, "--"+name, value)
		return value
	}
	if offer.Deadline != 0 {
		o.Fields.Deadline = renderTime(offer.Deadline)
		flag("deadline", o.Fields.Deadline.Format(time.RFC3339Nano))
	}
	if offer.At != 0 {
		if refused != nil && refused.Kind == job.Immediate {
			o.Fields.Now = new(false)
			o.Flags = append(o.Flags, "--now=false")
		}
		o.Fields.At = renderTime(offer.At)
		flag("at", o.Fields.At.Format(time.RFC3339Nano))
	}
	if offer.Nodes != 0 {
		o.Fields.Nodes = offer.Nodes
		flag("nodes", strconv.Itoa(offer.Nodes))
	}
	if offer.CPUs != 0 {
		o.Fields.CPUs = flag("cpus", offer.CPUs.String())
	}
	if offer.Memory != 0 {
		o.Fields.Memory = flag("memory", offer.Memory.String())
	}
	if offer.GPUs != 0 {
		gpus := strconv.FormatInt(offer.GPUs, 10)
		if refused != nil && refused.Steps[0].GPUType != "" {
			gpus = refused.Steps[0].GPUType + ":" + gpus
		}
		o.Fields.GPUs = flag("gpus", gpus)
	}
	if offer.AtOnce != 0 && refused != nil {
		o.Fields.Array = flag("array", offer.Apply(refused).Steps[0].Array.String())
	}
	if offer.Checkpoint {
		o.Fields.Interrupt, o.Fields.TrustCheckpoint = flag("interrupt", string(job.Checkpoint)), true
		o.Flags = append(o.Flags, "--trust-checkpoint")
	}
	return o
}
