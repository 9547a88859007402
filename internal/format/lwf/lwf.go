// Package lwf reads the lease workloads of Haizea, the lease manager by Borja Sotomayor.
//
// A lease becomes a job of one step, and each of its virtual machines (VMs) a node of that step.
package lwf

import (
	"fmt"
	"strings"

	"charter/internal/workload"
)

// Recognizes reports whether text is XML that holds a lease workload.
func Recognizes(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "<") && strings.Contains(text, "<lease-workload")
}

// Read returns a job for each lease, and a site that has Haizea's settings. Each error begins with name and a line.
func Read(name, text string) (*workload.Workload, error) {
	w, err := read(text)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", name, err)
	}
	return w, nil
}

func read(text string) (*workload.Workload, error) {
	leases := leases{lineOfID: map[string]int{}}
	root, err := parse(text, leases.add)
	if err != nil {
		return nil, err
	}
	w := &workload.Workload{Jobs: leases.jobs}
	w.Sort()
	if err := addSite(w, root.child("site")); err != nil {
		return nil, err
	}
	leases.note(w)
	return w, nil
}
