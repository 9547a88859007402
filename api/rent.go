package api

import "time"

// Prospect is what is booked for a job, and how that is expected to turn out.
type Prospect struct {
	Expected     time.Time `json:"expected,omitzero" doc:"The finish if tasks take their estimates. A job on spot has it, and the cost, only along with a range."`
	ExpectedCost float64   `json:"expected_cost,omitempty" doc:"In all, in dollars."`
	Range        *Range    `json:"range,omitempty" doc:"Of a job on spot, if it was asked for and there is history enough."`
	Spot         *Spot     `json:"spot,omitempty" doc:"Absent unless the job uses spot machines."`
	Plan         []Segment `json:"plan,omitempty" doc:"What is booked for its waiting tasks, in order of start: the first 100 segments."`
	MoreSegments int       `json:"more_segments,omitempty" doc:"How many the plan has besides."`
	Owned        []Share   `json:"owned,omitempty" doc:"The whole plan on own hosts, summed up by pool."`
	Rentals      []Rental  `json:"rentals,omitempty" doc:"The whole plan on rented machines, summed up by type."`
	OutsideCap   string    `json:"outside_cap,omitempty" doc:"What a cloud may charge for besides."`
	Notes        []string  `json:"notes,omitempty" doc:"What else to know of the plan, such as that a speed factor scales a time limit."`
}

// Share is the part of a plan that is in one pool.
type Share struct {
	Pool  string    `json:"pool"`
	Tasks int       `json:"tasks" doc:"That have yet to start."`
	Start time.Time `json:"start"`
	End   time.Time `json:"end,omitzero" doc:"Absent if the tasks have no time limit."`
}

// Rental is the machines of one type in a plan, from the first launch until the last is gone.
type Rental struct {
	Share
	Type     string    `json:"type"`
	Zone     string    `json:"zone,omitempty" doc:"Of spot machines, whose price and cost are given at the bid."`
	Machines int       `json:"machines"`
	Size     Resources `json:"size" doc:"Of each, for tasks."`
	Hourly   float64   `json:"hourly" doc:"The price of each with its disk and address, in dollars."`
	Cost     float64   `json:"cost" doc:"Of them all if every task takes its time limit, in dollars."`
}

// Cloud is a pool whose machines are rented.
type Cloud struct {
	Name        string `json:"name"`
	Driver      string `json:"driver,omitempty" doc:"local for a rehearsal; absent if the pool can only be quoted."`
	Types       int    `json:"types"`
	SpotMarkets int    `json:"spot_markets,omitempty" doc:"One for each type in each zone."`
	MaxMachines int    `json:"max_machines" doc:"At one time."`
}

// Charge is money in the ledger.
type Charge struct {
	Spent     float64 `json:"spent" doc:"In dollars."`
	Held      float64 `json:"held" doc:"What machines that are not gone may yet cost as they are now funded, in dollars."`
	Pretended bool    `json:"pretended,omitempty" doc:"It is of a rehearsal: nobody is billed."`
}

// Machine is a machine that was asked for, and what has become of it.
type Machine struct {
	Name     string    `json:"name" doc:"Its pool, a slash and a number."`
	Job      int64     `json:"job"`
	Type     string    `json:"type"`
	Market   string    `json:"market" enum:"on-demand,spot"`
	Zone     string    `json:"zone,omitempty" doc:"Of a spot machine."`
	State    string    `json:"state" enum:"wished,booting,up,returned,gone"`
	Hourly   float64   `json:"hourly" doc:"Its price with its disk and address, in dollars. On spot, the mean so far, or its bid until that is known."`
	Launched time.Time `json:"launched,omitzero"`
	End      time.Time `json:"end,omitzero" doc:"When it went or, until then, when its funding ends."`
	Reclaim  time.Time `json:"reclaim,omitzero" doc:"When it is taken back, if that was announced."`
	Ending   string    `json:"ending,omitempty" doc:"given-back, unfunded, no-boot, died, reclaimed, no-capacity or over-quota."`
	Detail   string    `json:"detail,omitempty"`
	Charge
}

// MachineList is machines in the order in which they were asked for.
type MachineList struct {
	Machines []Machine `json:"machines"`
}

// SpendQuery selects from the ledger.
type SpendQuery struct {
	Job  int64       // zero for all
	Cuts []time.Time // in order: where one period ends and the next begins
}

// Spend is the ledger, summed up. A rehearsal's money is never added to real money.
type Spend struct {
	Since   time.Time     `json:"since,omitzero" doc:"The first launch."`
	Jobs    []JobSpend    `json:"jobs" doc:"By id."`
	Periods []PeriodSpend `json:"periods" doc:"Those that have any money, in order. What is held counts in the present one."`
}

// JobSpend is the money of one job.
type JobSpend struct {
	Job      int64   `json:"job"`
	Name     string  `json:"name,omitempty"`
	Budget   float64 `json:"budget" doc:"In dollars."`
	Machines int     `json:"machines" doc:"That were launched."`
	Charge
}

// PeriodSpend is the money from one cut to the next.
type PeriodSpend struct {
	Start time.Time `json:"start,omitzero" doc:"Absent before the first cut."`
	Charge
}
