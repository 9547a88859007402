package site

import (
	"slices"
	"strings"

	"charter/internal/price"
	"charter/internal/unit"
)

// Cloud is a pool whose machines are rented, each for one job.
type Cloud struct {
	Name   string
	Driver string        // empty if the pool can only be quoted
	Types  []MachineType // by name

	Boot  unit.Duration // booked from a launch until the machine can work; it is billed
	Stop  unit.Duration // booked, and billed, from a machine's last slot until it is confirmed gone
	Quota Quota

	SpotOnly bool  // it has no on-demand market, and so can back no promise
	Spot     *Spot // nil if it has no spot market
}

// Spot is a cloud's market in machines that may be reclaimed.
type Spot struct {
	// Trace is for the provider, which tells the engine of each point once its time has come.
	Trace    []price.Series // by type and then zone; every type is in the catalog, and every point has a price
	Visible  bool           // availability is published, as well as prices
	Notice   unit.Duration
	MaxPrice unit.Money // zero for each type's on-demand price
	Refund   bool       // the last part-used unit of a reclaimed machine is free
}

// MachineType is a row of a catalog.
type MachineType struct {
	Name      string
	Size      unit.Resources // that tasks may use: the system's share of memory is taken out
	GPUType   string
	Arch      string // as Go names it; empty if the catalog does not tell
	Burstable bool
	Tariff    price.Tariff
	Extras    unit.Money             // the part of its hourly price that is for its disk and its address
	Speeds    map[string]unit.Factor // by profile
}

// Quota is the most that a cloud lets be rented at one time.
type Quota struct {
	Machines int
	CPUs     unit.CPUs // zero for no limit
	GPUs     int64     // likewise
}

// Amount returns the quota as a calendar holds it. Machines are counted in the place of memory.
func (q Quota) Amount() unit.Resources {
	const plenty = 1 << 50
	amount := unit.Resources{CPUs: q.CPUs, Memory: unit.Bytes(q.Machines), GPUs: q.GPUs}
	if q.CPUs == 0 {
		amount.CPUs = plenty
	}
	if q.GPUs == 0 {
		amount.GPUs = plenty
	}
	return amount
}

// QuotaFor returns what one machine of a size takes from a Quota's Amount.
func QuotaFor(size unit.Resources) unit.Resources {
	size.Memory = 1
	return size
}

// CloudNamed returns the index in s.Clouds of the one with this name.
func (s *Site) CloudNamed(name string) (int, bool) {
	index := slices.IndexFunc(s.Clouds, func(cloud Cloud) bool { return cloud.Name == name })
	return max(index, 0), index >= 0
}

// Rehearses reports whether a pool only pretends to rent: its machines are this computer, and nobody is billed.
func (s *Site) Rehearses(pool string) bool {
	cloud, found := s.CloudNamed(pool)
	return found && s.Clouds[cloud].Driver == LocalDriver
}

// TypeNamed returns the machine type with this name, or nil.
func (c *Cloud) TypeNamed(name string) *MachineType {
	i, found := slices.BinarySearchFunc(c.Types, name, func(t MachineType, name string) int { return strings.Compare(t.Name, name) })
	if !found {
		return nil
	}
	return &c.Types[i]
}
