// Package policy names the built-in policies, slot by slot.
package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"charter/internal/plan"
	"charter/internal/policy/admission"
	"charter/internal/policy/checkpoint"
	"charter/internal/policy/fleet"
	"charter/internal/policy/market"
	"charter/internal/policy/queue"
)

var (
	admissions = slot[plan.Admission]{"admission", "replan", map[string]plan.Admission{
		"plain":         admission.Plain{},
		"replan":        admission.Replan{},
		"single-slot":   admission.SingleSlot{},
		"swap-backfill": admission.SwapBackfill{},
	}}
	queues = slot[plan.Queue]{"queue", "short-first", map[string]plan.Queue{
		"fcfs":        queue.FCFS{},
		"easy":        queue.EASY{},
		"short-first": queue.ShortFirst{},
	}}
	fleets = slot[plan.Fleet]{"fleet", "planned", map[string]plan.Fleet{
		"planned":        fleet.Planned{},
		"fixed":          fleet.Fixed{},
		"dpds":           fleet.DPDS{},
		"budget-aware":   fleet.BudgetAware{},
		"capacity-aware": fleet.CapacityAware{},
	}}
	markets = slot[plan.Market]{"market", "forecast", map[string]plan.Market{
		"on-demand":        market.OnDemand{},
		"greedy":           market.Greedy{},
		"uniform-progress": market.UniformProgress{},
		"forecast":         market.Forecast{},
	}}
	checkpoints = slot[plan.Checkpoint]{"checkpoint", "adaptive", map[string]plan.Checkpoint{
		"none":        checkpoint.None{},
		"hourly":      checkpoint.Hourly{},
		"rising-edge": checkpoint.RisingEdge{},
		"young":       checkpoint.Young{},
		"eic":         checkpoint.EIC{},
		"adaptive":    checkpoint.Adaptive{},
	}}
)

type slot[P any] struct {
	name     string
	standard string
	policies map[string]P
}

func (s slot[P]) choose(names map[string]string) P {
	if name, found := names[s.name]; found {
		return s.policies[name]
	}
	return s.policies[s.standard]
}

func (s slot[P]) describe() (name, standard string, names []string) {
	return s.name, s.standard, slices.Sorted(maps.Keys(s.policies))
}

var slots = []interface {
	describe() (name, standard string, names []string)
}{admissions, queues, fleets, markets, checkpoints}

// Names returns the names of the policies in each slot.
func Names() map[string][]string {
	all := map[string][]string{}
	for _, s := range slots {
		name, _, names := s.describe()
		all[name] = names
	}
	return all
}

// Defaults returns the name of each slot's default policy.
func Defaults() map[string]string {
	all := map[string]string{}
	for _, s := range slots {
		name, standard, _ := s.describe()
		all[name] = standard
	}
	return all
}

// Check returns an error, with the choices, unless the slot has a policy of that name.
func Check(slot, name string) error {
	all := Names()
	names, found := all[slot]
	if !found {
		return fmt.Errorf("there is no policy slot %q: use %s", slot, strings.Join(slices.Sorted(maps.Keys(all)), ", "))
	}
	if !slices.Contains(names, name) {
		return fmt.Errorf("there is no %s policy %q: use %s", slot, name, strings.Join(names, ", "))
	}
	return nil
}

// Choose returns the named policies, and the default for each slot that is not named.
func Choose(names map[string]string) (plan.Policies, error) {
	var errs []error
	for _, slot := range slices.Sorted(maps.Keys(names)) {
		errs = append(errs, Check(slot, names[slot]))
	}
	return plan.Policies{
		Admission: admissions.choose(names), Queue: queues.choose(names), Fleet: fleets.choose(names),
		Market: markets.choose(names), Checkpoint: checkpoints.choose(names),
	}, errors.Join(errs...)
}
