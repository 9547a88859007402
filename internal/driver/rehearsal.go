package driver

import (
	"slices"

	"charter/internal/ledger"
	"charter/internal/site"
)

// A machine that is rented in a rehearsal is this one, so the local runner has its tasks. It holds them to
// their curfews, since such a machine ends with its funding whether or not there is a server.

// noHost stands for the host number of a rented machine.
const noHost = -1

// rehearsalPools returns a local pool with no hosts for each cloud that is rehearsed.
func rehearsalPools(s *site.Site) (pools []*site.Pool) {
	for _, cloud := range s.Clouds {
		if cloud.Driver == site.LocalDriver {
			pools = append(pools, &site.Pool{Name: cloud.Name, Driver: site.LocalDriver})
		}
	}
	return pools
}

// Busy reports whether a rented machine has a grant that has not been forgotten.
func (d *Driver) Busy(id ledger.MachineID) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, g := range d.grants {
		if slices.Contains(g.machines, id) {
			return true
		}
	}
	return false
}
