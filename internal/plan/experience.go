package plan

import (
	"cmp"
	"maps"

	"charter/internal/job"
	"charter/internal/unit"
)

// Experience is what has been learned of the clouds. It steers plans, and no promise rests on it.
type Experience struct {
	Rests map[Source]unit.Time // until when nothing is to be launched
	Paces map[Trial]Pace
}

// Source is a whole pool, a machine type in it, or the spot market for that in one zone.
type Source struct{ Pool, Type, Zone string }

// Trial is a profile on a machine type or, with no type, on all of them.
type Trial struct{ Profile, Type string }

// Pace sums up some tasks that have finished.
type Pace struct {
	Tasks    int           `json:"tasks"`
	Took     unit.Duration `json:"took"`
	Expected unit.Duration `json:"expected"` // by the speed table, and their estimates or else the rest of their jobs
}

// NewExperience returns that of a site which has rented nothing.
func NewExperience() *Experience {
	return &Experience{Rests: map[Source]unit.Time{}, Paces: map[Trial]Pace{}}
}

func (x *Experience) clone() *Experience {
	if x == nil {
		return nil
	}
	return &Experience{maps.Clone(x.Rests), maps.Clone(x.Paces)}
}

// Likely returns how long a task of the step is expected to take, at a factor of one.
func Likely(step *job.Step) unit.Duration { return cmp.Or(step.Estimate, step.Limit) }

// Learned returns how much longer a profile's tasks have taken on a type than on all types together. It is 1
// where the speed table has a figure. The evidence is trusted by degrees, and within bounds.
func (x *Experience) Learned(profile string, o *Offering) float64 {
	const halfTrusted, most = 4, 2.0
	here, everywhere := x.Paces[Trial{profile, o.Name}], x.Paces[Trial{profile, ""}]
	if here.Took == 0 || o.Speeds[profile] != 0 {
		return 1
	}
	seen := float64(here.Took) / float64(here.Expected) / (float64(everywhere.Took) / float64(everywhere.Expected))
	trust := float64(here.Tasks) / float64(here.Tasks+halfTrusted)
	return 1 + float64(trust*(min(max(seen, 1/most), most)-1))
}

// rested returns an offering with the end of its rest, if it has one.
func (x *Experience) rested(o *Offering, now unit.Time) *Offering {
	from := max(x.Rests[Source{Pool: o.Pool, Type: o.Name}], x.Rests[Source{Pool: o.Pool}])
	if from <= now {
		return o
	}
	resting := *o
	resting.From = from
	return &resting
}
