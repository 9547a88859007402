package runner

import (
	"slices"
	"strconv"
	"strings"

	"charter/internal/runner/proc"
)

// OccupiedGPUs returns the positions in ids of the devices on which a process computes that is not a
// task of this user's.
func OccupiedGPUs(ids []string) []int {
	var busy []string
	for _, app := range queryDriver("--query-compute-apps=gpu_uuid,pid", 2) {
		// One that has ended since the query cannot show its mark.
		if pid, err := strconv.Atoi(app[1]); err != nil || !proc.Has(pid, envMark) && !proc.Ended(pid) {
			busy = append(busy, app[0])
		}
	}
	if len(busy) == 0 {
		return nil
	}
	var occupied []int
	for _, g := range queryGPUs() {
		at := slices.IndexFunc(ids, func(id string) bool { return id == g.index || strings.HasPrefix(g.uuid, id) })
		if at >= 0 && slices.Contains(busy, g.uuid) {
			occupied = append(occupied, at)
		}
	}
	slices.Sort(occupied)
	return occupied
}
