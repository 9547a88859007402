package api

import "time"

// Spot is how a job uses spot machines. The rentals on demand in its plan are what it falls back on.
type Spot struct {
	Markets      []Market  `json:"markets" doc:"Where it may rent."`
	Alone        bool      `json:"alone,omitempty" doc:"It has nothing to fall back on, and so no promise."`
	OnDemand     bool      `json:"on_demand,omitempty" doc:"It holds on-demand machines just now."`
	OnDemandFrom time.Time `json:"on_demand_from,omitzero" doc:"About when it must go on demand to keep its promise, unless it has saved more work by then."`
}

// Market is the spot market for one type in one zone.
type Market struct {
	Pool     string  `json:"pool"`
	Type     string  `json:"type"`
	Zone     string  `json:"zone"`
	Price    float64 `json:"price" doc:"The latest, in dollars an hour."`
	MaxPrice float64 `json:"max_price" doc:"The job's bid, in dollars an hour."`
}

// Method is a way to say what to expect of a job on spot.
type Method string

// The methods.
const (
	Replay    Method = "replay"    // its policies, on the markets' history; the range is to hold four times in five
	Bollinger Method = "bollinger" // a weighted mean of estimated intervals, and two standard deviations each way
)

// Range is where the finish and the cost of a job on spot are likely to lie.
type Range struct {
	Method    Method    `json:"method" enum:"replay,bollinger"`
	Earliest  time.Time `json:"earliest"`
	Latest    time.Time `json:"latest"`
	LeastCost float64   `json:"least_cost" doc:"In all, in dollars."`
	MostCost  float64   `json:"most_cost" doc:"In all, in dollars."`
}
