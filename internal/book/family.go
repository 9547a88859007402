package book

import (
	"cmp"
	"slices"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/unit"
)

// mostKin is the most jobs that move as one. In a larger family each moves only between its neighbours' plans.
const mostKin = 64

func (b *Book) accountsOf(ids []job.ID) []*account {
	var accounts []*account
	for _, id := range ids {
		if a := b.accounts[id]; a != nil {
			accounts = append(accounts, a)
		}
	}
	return accounts
}

// family returns some jobs and all the promised ones that they wait for or that wait for them, by any
// path, in order of id. It is nil if they are too many.
func (b *Book) family(founders ...*account) []*account {
	if len(founders) > mostKin {
		return nil
	}
	family := slices.Clone(founders)
	for i := 0; i < len(family); i++ {
		for _, relatives := range [...][]job.ID{family[i].job.Spec.After, family[i].children} {
			for _, id := range relatives {
				if a := b.accounts[id]; a != nil && a.job.Spec.Promised() && !slices.Contains(family, a) {
					family = append(family, a)
				}
				if len(family) > mostKin {
					return nil
				}
			}
		}
	}
	slices.SortFunc(family, func(x, y *account) int { return cmp.Compare(x.job.ID, y.job.ID) })
	return family
}

// join returns one lease for a family, or nil if there is none or a member must be left alone. The running
// tasks of the job called lengthened, if any, are open to a new length.
func (b *Book) join(now unit.Time, family []*account, lengthened job.ID) *plan.Lease {
	if len(family) == 0 {
		return nil
	}
	members := make([]*plan.Lease, len(family))
	for i, a := range family {
		if a.job.ID == lengthened {
			members[i] = b.Lease(lengthened)
		} else if members[i], _ = b.openLease(now, a); members[i] == nil || a.segments() > Near.segments {
			return nil
		}
		members[i].Window = unit.Span{Start: b.readyBut(a.job.Spec, family), End: a.due}
	}
	return plan.Family(members...)
}

// readyBut is Ready, leaving out the parents that are in a family.
func (b *Book) readyBut(spec *job.Spec, family []*account) unit.Time {
	ready := plan.Opens(b.Room.Site, spec)
	for _, parent := range spec.After {
		if !slices.Contains(family, b.accounts[parent]) {
			ready = max(ready, b.End(parent))
		}
	}
	return ready
}

// KinOf returns the lease of the family that a new job would join, and when the job could start but for
// them. The lease is nil if there is none that may be moved.
func (b *Book) KinOf(now unit.Time, spec *job.Spec) (*plan.Lease, unit.Time) {
	parents := slices.DeleteFunc(b.accountsOf(spec.After), func(a *account) bool { return !a.job.Spec.Promised() })
	family := b.family(parents...)
	return b.join(now, family, 0), b.readyBut(spec, family)
}

// LeaseWithKin is Lease, along with the job's family if that may be moved.
func (b *Book) LeaseWithKin(now unit.Time, id job.ID) *plan.Lease {
	if l := b.join(now, b.family(b.account(id)), id); l != nil {
		return l
	}
	return b.Lease(id)
}
