package server

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"charter/api"
	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/store"
	"charter/internal/unit"
)

type machinesInput struct {
	Job job.ID `query:"job" minimum:"1" doc:"Only this job's."`
}

func (s *server) ledgerOf(ctx context.Context, id job.ID) ([]store.Machine, error) {
	if id != 0 {
		if _, err := s.history(ctx, id, store.AttemptFilter{}); err != nil {
			return nil, err
		}
	}
	return s.store.Machines(ctx, id)
}

func (s *server) machines(ctx context.Context, in *machinesInput) (*api.MachineList, error) {
	rows, err := s.ledgerOf(ctx, in.Job)
	moment := now()
	return &api.MachineList{Machines: each(rows, func(m store.Machine) api.Machine { return renderMachine(m, moment) })}, err
}

func renderMachine(m store.Machine, now unit.Time) api.Machine {
	rendered := api.Machine{
		Name: ledger.Name(m.Pool, m.ID), Job: int64(m.Job), Type: m.Type, State: string(m.State), Hourly: dollars(m.Tariff.Hourly),
		Market: "on-demand", Zone: m.Zone, Reclaim: renderTime(m.Doom),
		Ending: string(m.Ending), Detail: m.Detail, Charge: tally{spent: m.Spent(now), held: m.Held(now)}.render(m.Pretended),
	}
	if m.Zone != "" {
		rendered.Market = "spot"
	}
	if m.Reading.Life > 0 {
		rendered.Hourly = dollars(unit.Money(unit.MulDivUp(int64(m.Reading.Amount), int64(unit.Hour), int64(m.Reading.Life))))
	}
	if m.Billed {
		rendered.Launched, rendered.End = renderTime(m.Life.Start), renderTime(cmp.Or(m.Life.End, m.Life.Start.Add(m.Funded)))
	}
	return rendered
}

type spendInput struct {
	Job  job.ID   `query:"job" minimum:"1" doc:"Only this job's."`
	Cuts []string `query:"cuts" doc:"Moments in order, at which to split the money into periods, such as the starts of months."`
}

func (s *server) spend(ctx context.Context, in *spendInput) (*api.Spend, error) {
	starts := []unit.Time{0}
	for _, text := range in.Cuts {
		cut, err := time.Parse(time.RFC3339, text)
		if err != nil || moment(cut) <= starts[len(starts)-1] {
			return nil, invalid("cuts", "%.40q is not a moment in RFC 3339 that follows the one before it", text)
		}
		starts = append(starts, moment(cut))
	}
	rows, err := s.ledgerOf(ctx, in.Job)
	if err != nil {
		return nil, err
	}
	moment, spend := now(), new(api.Spend)
	if i := slices.IndexFunc(rows, func(m store.Machine) bool { return m.Billed }); i >= 0 {
		spend.Since = renderTime(rows[i].Ordered)
	}
	spend.Periods = spendByPeriod(rows, starts, moment)
	spend.Jobs, err = s.spendByJob(ctx, rows, moment)
	return spend, err
}

func (s *server) spendByJob(ctx context.Context, rows []store.Machine, now unit.Time) ([]api.JobSpend, error) {
	sums := accounts[job.ID]{}
	for _, m := range rows {
		sum := sums.of(m.Job, m)
		if sum.spent, sum.held = sum.spent+m.Spent(now), sum.held+m.Held(now); m.Billed {
			sum.machines++
		}
	}
	keys := sums.inOrder()
	jobs, err := s.store.Jobs(ctx, each(keys, func(a account[job.ID]) job.ID { return a.key })...)
	if err != nil {
		return nil, err
	}
	specs := map[job.ID]*job.Spec{}
	for _, j := range jobs {
		specs[j.ID] = j.Spec
	}
	return each(keys, func(a account[job.ID]) api.JobSpend {
		sum, spec := sums[a], specs[a.key]
		return api.JobSpend{Job: int64(a.key), Name: spec.Name, Budget: dollars(spec.Budget), Machines: sum.machines, Charge: sum.render(a.pretended)}
	}), nil
}

// spendByPeriod counts each part of a bill in the period in which it was run up. Starts begin with zero.
func spendByPeriod(rows []store.Machine, starts []unit.Time, now unit.Time) []api.PeriodSpend {
	sums := accounts[unit.Time]{}
	for _, m := range rows {
		for i, start := range starts {
			last := now
			if i+1 < len(starts) {
				last = min(now, starts[i+1].Add(-1))
			}
			if spent := m.Spent(last) - m.Spent(start.Add(-1)); spent > 0 {
				sums.of(start, m).spent += spent
			}
			if held := m.Held(now); held > 0 && start <= now && last == now {
				sums.of(start, m).held += held
			}
		}
	}
	return each(sums.inOrder(), func(a account[unit.Time]) api.PeriodSpend {
		return api.PeriodSpend{Start: renderTime(a.key), Charge: sums[a].render(a.pretended)}
	})
}

// account is what money is summed under. It keeps a rehearsal's apart.
type account[K cmp.Ordered] struct {
	key       K
	pretended bool
}

type accounts[K cmp.Ordered] map[account[K]]*tally

func (all accounts[K]) of(key K, m store.Machine) *tally {
	a := account[K]{key, m.Pretended}
	if all[a] == nil {
		all[a] = new(tally)
	}
	return all[a]
}

func (all accounts[K]) inOrder() []account[K] {
	rank := map[bool]int{true: 1}
	return slices.SortedFunc(maps.Keys(all), func(a, b account[K]) int {
		return cmp.Or(cmp.Compare(a.key, b.key), rank[a.pretended]-rank[b.pretended])
	})
}

type tally struct {
	spent, held unit.Money
	machines    int
}

func (t tally) render(pretended bool) api.Charge {
	return api.Charge{Spent: dollars(t.spent), Held: dollars(t.held), Pretended: pretended}
}

// addCosts fills in what some jobs have cost. Only one with a budget can have cost anything.
func (s *server) addCosts(ctx context.Context, jobs ...*api.Job) error {
	var ids []job.ID
	for _, j := range jobs {
		if j.Budget > 0 {
			ids = append(ids, job.ID(j.ID))
		}
	}
	costs, err := s.store.Costs(ctx, now(), ids...)
	for _, j := range jobs {
		if cost, rented := costs[job.ID(j.ID)]; rented {
			j.Cost, j.Pretended = dollars(cost.Spent), cost.Pretended
		}
	}
	return err
}
