package checkpoint

import (
	"math/rand/v2"
	"testing"

	"charter/internal/plan"
	"charter/internal/price"
	"charter/internal/unit"
)

// Times are minutes. The task takes 150, and a save or a restore 5. Before it starts, the zone was up
// for 150 with one reclaim. The machine goes at 100, and the next comes at 130.
func TestTheBaselinesOnOneMarket(t *testing.T) {
	market := prices(-160, 5, -70, 12, -60, 5, 20, 6, 23, 7, 40, 4, 70, 8, 100, 12, 130, 5, 133, 6)
	for _, c := range []struct {
		name   string
		policy plan.Checkpoint
		notice unit.Duration
		until  int
		want   string
	}{
		// With nothing saved there is nothing to restore: 130 + 150.
		{"none", None{}, 0, 1000, "lose 100 at 100, 0 left at 280"},
		{"none, until the history ends", None{}, 0, 200, "lose 100 at 100, 80 left at 200"},
		{"none, with too short a notice", None{}, 4 * unit.Minute, 1000, "lose 100 at 100, 0 left at 280"},
		// 95 are saved, and 55 remain from 135.
		{"none, with notice", None{}, 5 * unit.Minute, 1000, "save 95, lose 0 at 100, 0 left at 190"},
		// The second machine's hours count from 130. 55 + 50 are saved, and 45 remain from 190.
		{"hourly", Hourly{}, 0, 1000, "save 55, save 185, lose 40 at 100, 0 left at 235"},
		// The rise at 23 is during a save, and that at 133 during a restore. 20 + 45 are saved, and 85 remain from 135.
		{"rising-edge", RisingEdge{}, 0, 1000, "save 20, save 70, lose 25 at 100, 0 left at 220"},
		// The root of 2 x 5 x 150 is 38.7. Three saves hold 116.2, and 33.8 remain from 135 + 38.7 + 5.
		{"young", Young{}, 0, 1000, "save 38, save 82, save 173, lose 12 at 100, 0 left at 212"},
	} {
		t.Run(c.name, func(t *testing.T) {
			task := taskOf(0, 150*unit.Minute)
			task.Notice = c.notice
			wantCourse(t, Walk(market, minute(c.until), c.policy, task), c.want)
		})
	}
}

// Markets here are of any pace and may have no past, and a save may take longer than any machine lives.
func TestEveryMomentOfAWalkIsAccountedFor(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		upTo := func(d unit.Duration) unit.Duration { return unit.Duration(random.Int64N(int64(d))) }
		var s price.Series
		pace, at := unit.Minute<<random.IntN(10), unit.Time(0)
		for range 1 + random.IntN(60) {
			s.Points = append(s.Points, price.Point{At: at, Up: random.IntN(8) > 0, Price: unit.Money(random.IntN(12)) * cent})
			at = at.Add(1 + upTo(pace))
		}
		task := Task{Start: unit.Time(upTo(2*pace) - pace), Bid: bid, Work: 1 + upTo(20*pace), Save: upTo(unit.Hour), Notice: upTo(10 * unit.Minute)}
		for _, policy := range []plan.Checkpoint{None{}, Hourly{}, RisingEdge{}, Young{}, EIC{}, Adaptive{}} {
			c := Walk(s, at, policy, task)
			up := upTime(knownStays(&plan.Zone{Series: s, Visible: true, Bid: bid}, unit.Span{Start: task.Start, End: c.End}))
			// What remains was spent on saves that did not end, at most one a machine.
			rest := up - (task.Work - c.Left) - lost(c) - task.Save.Times(len(c.Saves))
			if rest < 0 || rest > task.Save.Times(len(c.Reclaims)+1) {
				t.Fatalf("seed %d, %T: %d ms are not accounted for in %+v", seed, policy, rest, c)
			}
		}
	}
}
