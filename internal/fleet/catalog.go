package fleet

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"charter/internal/plan"
	"charter/internal/unit"
)

// worthRenting returns the offerings that no other beats in every way, by cloud and then by price.
func (p *problem) worthRenting() []*plan.Offering {
	var profiles []*kind
	learned := map[string]float64{} // types with a record are kept, and rule out no other
	for _, k := range p.kinds {
		if !slices.ContainsFunc(profiles, func(other *kind) bool { return other.Profile == k.Profile }) {
			profiles = append(profiles, k)
			maps.Copy(learned, p.Work[k.first].Learned)
		}
	}
	beats := func(a, b *plan.Offering) bool {
		// Where CPUs are rationed, more of them is not simply better.
		return a.Size.Covers(b.Size) && a.Size.GPUs == b.Size.GPUs && a.GPUType == b.GPUType && a.From <= max(b.From, p.Now) &&
			(a.Size.CPUs == b.Size.CPUs || p.Room.Site.Clouds[a.Cloud].Quota.CPUs == 0) && learned[a.Name] == 0 && learned[b.Name] == 0 &&
			!slices.ContainsFunc(profiles, func(k *kind) bool { return a.Speed(k.Step) > b.Speed(k.Step) })
	}
	all := slices.Clone(p.Offerings)
	slices.SortFunc(all, func(a, b *plan.Offering) int {
		return cmp.Or(a.Cloud-b.Cloud, cmp.Compare(a.Tariff.Hourly, b.Tariff.Hourly), cmp.Compare(b.Size.CPUs, a.Size.CPUs))
	})
	kept := all[:0]
next:
	for _, o := range all {
		for i := len(kept) - 1; i >= 0 && kept[i].Cloud == o.Cloud; i-- {
			if beats(kept[i], o) {
				continue next
			}
		}
		kept = append(kept, o)
	}
	return kept
}

// listing is an offering that is worth renting.
type listing struct {
	*plan.Offering
	whole float64 // what a unit of the job's work costs on it, with all the kinds that it suits well mixed
}

// list makes the survey's catalog, and its ladder of sizes.
func (p *problem) list() {
	for _, o := range p.worthRenting() {
		var sum fractions
		var work float64
		for _, k := range p.kinds {
			if o.Suits(k.Step) {
				for i, part := range load(k.Need, o.Size) {
					sum[i] += part * k.time * p.slowness(k, o)
				}
				work += k.time * float64(k.Need.CPUs)
			}
		}
		if work > 0 {
			p.catalog = append(p.catalog, listing{o, rateOf(o) * sum.most() / work})
			p.sizes = append(p.sizes, o.Size.CPUs)
		}
	}
	slices.Sort(p.sizes)
	p.sizes = slices.Compact(p.sizes)
}

func (p *problem) slowness(k *kind, o *plan.Offering) float64 {
	return o.Speed(k.Step).Float() * p.learned(k.first, o)
}

// choices returns the types to try when a machine is launched for a task. Of those in each cloud that are
// nearest to a size and no smaller, they are the cheapest for such tasks, the cheapest for the whole job, the
// fastest, the cheapest that can be had soonest, since the others may be resting, and the cheapest for one task alone.
func (p *problem) choices(k *kind, size unit.CPUs) []*model {
	rung, _ := slices.BinarySearch(p.sizes, size)
	if k.choices == nil {
		k.choices = make([][]*model, len(p.sizes)+1)
	}
	if k.choices[rung] != nil {
		return k.choices[rung]
	}
	chosen := []*model{}
	for cloud := range p.Room.Quotas {
		var largest unit.CPUs
		for _, l := range p.catalog {
			if l.Cloud == cloud && l.Suits(k.Step) {
				largest = max(largest, l.Size.CPUs)
			}
		}
		var best [5]*plan.Offering
		least := slices.Repeat([]float64{math.MaxFloat64}, len(best))
		floor := min(size, largest)
		for _, l := range p.catalog {
			if l.Cloud != cloud || l.Size.CPUs < floor || !l.Suits(k.Step) {
				continue
			}
			// A larger machine is harder to fill, so it must be cheaper by a margin.
			bulk, slowness := 1+bulkMargin*float64(l.Size.CPUs)/float64(max(floor, k.Need.CPUs)), p.slowness(k, l.Offering)
			full := rateOf(l.Offering) * slowness / float64(l.Size.Holds(k.Need)) * bulk
			rest := float64(max(0, l.From.Sub(p.Now)))
			for i, figure := range [len(best)]float64{full, l.whole * bulk, slowness*speedFirst + full, rest*speedFirst + full, rateOf(l.Offering) * slowness} {
				if figure < least[i] {
					best[i], least[i] = l.Offering, figure
				}
			}
		}
		for _, o := range best {
			if o != nil && !slices.Contains(chosen, p.model(o)) {
				chosen = append(chosen, p.model(o))
			}
		}
	}
	k.choices[rung] = chosen
	return chosen
}

const (
	bulkMargin = 0.1
	speedFirst = 1e6 // so that price only breaks ties
)
