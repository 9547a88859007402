package server

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"charter/api"
	"charter/internal/engine"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/world"
)

// renderAnswer takes the spec of a submit or a quote, and nil for any other request.
func renderAnswer(e *engine.Engine, s *site.Site, a world.Answer, spec *job.Spec) *api.Answer {
	p := prospect{plan.Plan{Segments: a.Plan, Rentals: a.Rentals}, spec, a.Expected, a.Cost, a.Stance, len(a.Plan) == 0}
	if spec == nil && a.AtMost > 0 {
		if extended, unfinished := e.Explain(a.Job); unfinished {
			p = prospectOf(extended)
		}
	}
	answer := &api.Answer{
		Accepted: a.Accepted,
		ID:       int64(a.Job),
		DoneBy:   renderTime(a.DoneBy),
		Prospect: p.render(e, s),
		Reason:   a.Reason,
	}
	for _, offer := range a.Offers {
		// A graph's sizes are its steps' own, so no field of the job could change them.
		if terms := (job.Offer{Deadline: offer.Deadline, At: offer.At, Budget: offer.Budget}); offer == terms || spec == nil || !isGraph(spec) {
			answer.Offers = append(answer.Offers, renderOffer(offer, spec))
		}
	}
	if a.AtMost > 0 || slices.ContainsFunc(a.Offers, func(o job.Offer) bool { return o.Budget > 0 }) {
		answer.Pretended = pretends(s, a.Rentals)
	}
	if a.Accepted && (spec != nil || a.Job != 0) {
		answer.AtMost = new(dollars(a.AtMost))
	}
	if a.Accepted && spec != nil {
		if answer.Cargo = renderCargo(spec.Cargo); spec.MaxPrice > 0 && a.Stance == nil {
			answer.Notes = append(answer.Notes, "it uses no spot machines, so its max price has no effect; "+
				"they are for rented tasks that may restart or checkpoint, with the goal cheapest and no fixed start, in markets that have been under that price")
		}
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
	if offer.Budget != 0 {
		o.Fields.Budget = flag("budget", strings.TrimPrefix(offer.Budget.String(), "$"))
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
