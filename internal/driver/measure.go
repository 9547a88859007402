package driver

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"charter/internal/job"
	"charter/internal/unit"
)

const (
	// leastMeasured is the smallest transfer whose time says more of a link's rate than of its delay.
	leastMeasured = unit.MiB
	// mostTimings is how many kinds of set-up and collection are remembered for a host.
	mostTimings = 100
)

type direction int

const (
	up direction = iota
	down
)

// measurements are what has been seen of one host. Each follows a turn for the worse at once, and one
// for the better by halves.
type measurements struct {
	Rates   [2]unit.Rate `json:"rates"`   // by direction; zero if unknown
	Timings []timing     `json:"timings"` // the latest last
}

type timing struct {
	Of   string        `json:"of"`
	Took unit.Duration `json:"took"`
}

// Steps are taken to be alike if the same words describe them. Those may hold secrets, so only a hash is kept.
func setupOf(step *job.Step) string { return digest("setup", step.Setup, step.Container) }
func collectionOf(step *job.Step) string {
	return digest("collect", step.Command, step.Outputs, step.Interrupt, step.CheckpointDir)
}

func digest(words ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", words))
	return fmt.Sprintf("%x", sum[:8])
}

func (m *measurements) took(of string) (_ unit.Duration, known bool) {
	if at := slices.IndexFunc(m.Timings, func(t timing) bool { return t.Of == of }); at >= 0 {
		return m.Timings[at].Took, true
	}
	return 0, false
}

// measure notes the rate of a transfer that has succeeded.
func (t *transfer) measure(way direction) {
	t.traffic.update(t.Host, func(m *measurements) bool {
		if t.Done < leastMeasured {
			return false
		}
		rate := max(1, unit.Rate(float64(t.Done)/time.Since(t.began).Seconds()))
		if before := m.Rates[way]; before != 0 {
			rate = min(rate, (rate+before)/2)
		}
		m.Rates[way] = rate
		return true
	})
}

func (t *Traffic) noteSetup(host string, step *job.Step, took time.Duration) {
	t.noteTiming(host, setupOf(step), took)
}

func (t *Traffic) noteCollection(host string, step *job.Step, took time.Duration) {
	if len(step.Outputs) > 0 || step.Interrupt == job.Checkpoint {
		t.noteTiming(host, collectionOf(step), took)
	}
}

// noteTiming keeps whole seconds, so that a stream of short tasks does not keep the file changing.
func (t *Traffic) noteTiming(host, of string, took time.Duration) {
	t.update(host, func(m *measurements) bool {
		before, known := m.took(of)
		now := max(unit.FromDuration(took), (unit.FromDuration(took)+before)/2, 1).Ceil(unit.Second)
		m.Timings = append(slices.DeleteFunc(m.Timings, func(t timing) bool { return t.Of == of }), timing{of, now})
		m.Timings = m.Timings[max(0, len(m.Timings)-mostTimings):]
		return !known || now != before
	})
}

// update applies a change, which reports whether it is worth saving. A file that cannot be written, or is
// torn, only brings back the first guesses.
func (t *Traffic) update(host string, change func(*measurements) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.measured[host] == nil {
		t.measured[host] = new(measurements)
	}
	if change(t.measured[host]) {
		text, _ := json.Marshal(t.measured)
		_ = os.WriteFile(t.path, text, 0o600)
	}
}

func (t *Traffic) load() {
	if text, err := os.ReadFile(t.path); err != nil || json.Unmarshal(text, &t.measured) != nil || t.measured == nil {
		t.measured = map[string]*measurements{}
	}
}

func measurementsPath(home string) string { return filepath.Join(home, "measured.json") }
