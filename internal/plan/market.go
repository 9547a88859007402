package plan

import (
	"charter/internal/price"
	"charter/internal/unit"
)

// Market chooses between spot machines, on-demand machines and waiting, for a job whose tasks may be interrupted.
// It sees any job as one long task, whose machine is the job's fleet.
//
// Whatever it chooses, the guard keeps a plan on on-demand machines in reserve. It forces a save when that lets
// the plan wait longer, refuses spot machines that could do no good, and starts the plan when it can wait no more.
type Market interface {
	// Choose is called on the engine's loop: when a market or one of the job's machines changes, and at the time
	// that it last asked for.
	Choose(s *Stance) Choice
}

// Stance is how a job stands. It is a snapshot.
type Stance struct {
	Now, Began unit.Time // Began is when it could first have started
	Due        unit.Time // Never if it has no deadline

	Whole, Left unit.Duration // how long its work takes without a break: all of it, and what is not yet done
	Unsaved     unit.Duration // of what is done, how much a reclaim would lose
	Pace        float64       // the share of those times that its tasks are expected to take
	Stake       unit.Duration // if its tasks cannot save, how long each takes; otherwise zero

	Boot, Save, Restore unit.Duration

	Hourly unit.Money // what its fleet costs on demand; zero if it has no on-demand plan
	Spare  unit.Money // of its budget, beyond what is spent and what that plan takes

	OnDemand, Spot Holding
	Zones          []Zone // the same ones in the same order each time, though more may be appended
	In             int    // the index of the zone of its spot machines, if it holds any

	Memo any // from the last Choice, unless the server has restarted since
}

// Slack returns how long the job could do nothing and still be in time, were it not for boots and restores.
func (s *Stance) Slack() unit.Duration { return s.Due.Sub(s.Now) - s.Left }

// Holding is whether a job has machines of a market.
type Holding int

// What a job may hold. A machine whose reclaim has been announced counts as none.
const (
	None Holding = iota
	Booting
	Working
)

// Zone is a spot market in which a job could rent.
type Zone struct {
	// Series is what has been published up to now. Unless Visible, that is only prices: it is always Up.
	price.Series
	Visible bool
	// Sightings is what the site's own launches and reclaims have shown, if the zone is not Visible: Up when a
	// machine was launched or was last alive, and not Up when a launch was refused or a machine was reclaimed.
	// See SightingHolds.
	Sightings []price.Point

	Bid    unit.Money    // a machine lives only while the price is below it
	Par    unit.Money    // the price at which the job's work costs as much here as on demand
	Notice unit.Duration // of a reclaim
	Open   bool          // as far as is known, a launch now would succeed, at less than Par

	// For working out a bill:
	Machines float64      // how many the job keeps busy, on average
	Tariff   price.Tariff // less the spot price
	Refund   bool         // see site.Spot
}

// SightingHolds returns for how long at most a sighting is taken to hold. A job that finds no machine keeps asking,
// whereas a living machine is sighted only now and then.
func SightingHolds(sighting price.Point) unit.Duration {
	if sighting.Up {
		return unit.Day
	}
	return unit.Hour
}

// Choice is the machines that a job should hold. With neither kind it waits. With both, its tasks work on demand
// until the spot machines are up, and then move there.
type Choice struct {
	OnDemand, Spot bool
	Zone           int // for spot machines that are to be launched

	Final bool      // the job stays on demand, and is left to the fleet policy
	Next  unit.Time // when to ask again, if nothing changes before; zero for never
	Memo  any

	// Study, unless nil, is long work to be done off the engine's loop. The policy is then asked again, with the
	// result as its Memo. Meanwhile it is not asked, and the rest of this Choice is in force.
	Study func() any
}

// Checkpoint says when a task on a spot machine saves its work.
type Checkpoint interface {
	// NextSave returns when the next save is to start, or Never, and a memo for the next call. A time that is not
	// after Now means at once. It is called on the engine's loop: when the task has begun or has saved, when its
	// market changes, and again at the time that it returned, when the save starts only if it still says so.
	NextSave(r *Run) (at unit.Time, memo any)
}

// Run is a task on a spot machine, which is not in the middle of a save.
type Run struct {
	Now      unit.Time
	Launched unit.Time // its machine
	Since    unit.Time // when its unsaved work began: the end of its restore or last save. It may be after Now

	Whole, Left   unit.Duration // its time limit, and how much of that had yet to run at Since
	Save, Restore unit.Duration

	Zone Zone
	Memo any // from the last call for any task of its job, in any zone, unless the server has restarted since
}
