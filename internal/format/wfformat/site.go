package wfformat

import (
	"cmp"
	"fmt"
	"slices"

	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/workload"
)

// addSite gives w the machines whose cores are recorded, if there are any, with a pool for each size.
func addSite(w *workload.Workload, machines []machine) {
	var groups []site.Group
	groupOf := map[unit.Resources]int{}
	for _, m := range machines[:min(len(machines), site.MaxHosts)] {
		size := unit.Resources{
			CPUs:   min(times(cmp.Or(m.CPU.CoreCount, m.CPU.Count), unit.CPU), unit.MaxCPUs),
			Memory: min(cmp.Or(max(times(m.Memory, unit.Bytes(1)), 0), unit.MaxMemory), unit.MaxMemory),
		}
		if size.CPUs <= 0 {
			continue
		}
		if _, found := groupOf[size]; !found {
			groupOf[size], groups = len(groups), append(groups, site.Group{Size: size, Shared: true})
		}
		groups[groupOf[size]].Hosts++
	}
	if groups == nil {
		return
	}
	// Tracers often record only the machine that led the run.
	var most unit.Resources
	for _, step := range w.Jobs[0].Spec.Steps {
		most = most.Max(step.Need)
	}
	if !slices.ContainsFunc(groups, func(g site.Group) bool { return g.Size.Covers(most) }) {
		groups[0].Size = groups[0].Size.Max(most)
		w.Notes = append(w.Notes, fmt.Sprintf("its own site is enlarged, since tasks need up to %v", most))
	}
	w.Site = site.OfGroups(groups...)
}
