package queue

import (
	"math"

	"charter/internal/job"
)

// ShortFirst is EASY with short jobs first, and among those the narrow ones. A short job suffers most
// from a wait, and delays others least.
type ShortFirst struct{ EASY }

// Rank implements plan.Queue: the time limit times the fourth root of the CPUs.
func (ShortFirst) Rank(step *job.Step) float64 {
	if step.Limit == 0 {
		return math.Inf(1)
	}
	// Unlike Pow, Sqrt gives the same bits on every processor.
	return float64(step.Limit) * math.Sqrt(math.Sqrt(float64(step.Nodes)*float64(step.Need.CPUs)))
}
