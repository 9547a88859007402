package driver

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"charter/internal/job"
	"charter/internal/site"
	"charter/internal/unit"
)

// Traffic knows what is on its way to and from the hosts, and how long such things have taken. It outlasts
// drivers, and its methods may be called at the same time.
type Traffic struct {
	site *site.Site
	path string // of the measurements

	mu        sync.Mutex
	transfers []*transfer
	measured  map[string]*measurements // by host
}

// NewTraffic returns a Traffic with what earlier servers of a state folder have measured.
func NewTraffic(home string, s *site.Site) *Traffic {
	t := &Traffic{site: s, path: measurementsPath(home)}
	t.load()
	return t
}

// Transfer is something that a host is being sent, is sending back, or is setting up.
type Transfer struct {
	Job         job.ID
	Host        string
	What        string // cargo, setup, outputs or checkpoint
	Done, Total unit.Bytes
}

// Transfers returns those of a job that are in progress, by host.
func (t *Traffic) Transfers(id job.ID) (transfers []Transfer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, each := range t.transfers {
		if each.Job == id {
			transfers = append(transfers, each.Transfer)
		}
	}
	slices.SortStableFunc(transfers, func(a, b Transfer) int { return cmp.Compare(a.Host, b.Host) })
	return transfers
}

type transfer struct {
	Transfer
	traffic *Traffic
	began   time.Time
}

func (t *Traffic) begin(id job.ID, host, what string) *transfer {
	t.mu.Lock()
	defer t.mu.Unlock()
	begun := &transfer{Transfer{Job: id, Host: host, What: what}, t, time.Now()}
	t.transfers = append(t.transfers, begun)
	return begun
}

func (t *transfer) progress(done, total int64) {
	t.traffic.mu.Lock()
	defer t.traffic.mu.Unlock()
	t.Done, t.Total = unit.Bytes(done), unit.Bytes(total)
}

func (t *transfer) end() {
	t.traffic.mu.Lock()
	defer t.traffic.mu.Unlock()
	t.traffic.transfers = slices.DeleteFunc(t.traffic.transfers, func(other *transfer) bool { return other == t })
}
