package probe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"charter/internal/home"
	"charter/internal/site"
	"charter/internal/unit"
)

// How long a starting server waits for hosts that it has never reached.
const (
	patience     = 40 * time.Second // for all pools together; enough to copy the runner over
	stragglersIn = 5 * time.Second  // for a pool whose size is known from other hosts
)

// Sizes returns a site.Options.ProbeHosts. It asks only the hosts that dir has no memory of, so a server
// starts at once while a host is down. A pool none of whose hosts has ever answered gets one CPU a host,
// and no limit on memory.
func Sizes(dir home.Dir) func(pool *site.Pool, hosts []string) (unit.Resources, string) {
	giveUp := time.Now().Add(patience)
	return func(pool *site.Pool, hosts []string) (unit.Resources, string) {
		known := recall(dir)
		unknown := slices.DeleteFunc(slices.Clone(hosts), known.has)
		wait := time.Until(giveUp)
		if len(unknown) < len(hosts) {
			wait = min(wait, stragglersIn)
		}
		ctx, cancel := context.WithTimeoutCause(context.Background(), wait, errors.New("no answer in time"))
		defer cancel()
		if known.learn(Hosts(ctx, pool, unknown)) {
			if err := known.store(dir); err != nil {
				slog.Warn("cannot remember the sizes of hosts", "error", err)
			}
		}
		size := known.smallest(hosts)
		return size.Resources, size.GPUType
	}
}

// KnownSizes is Sizes, but asks no host.
func KnownSizes(dir home.Dir) func(pool *site.Pool, hosts []string) (unit.Resources, string) {
	return func(_ *site.Pool, hosts []string) (unit.Resources, string) {
		size := recall(dir).smallest(hosts)
		return size.Resources, size.GPUType
	}
}

// Learn remembers the size of a host of which dir has no memory, and reports whether it had none. A size that
// is known stands, so that a GPU driver which is down for an hour does not shrink a pool.
func Learn(dir home.Dir, host string, size Size) (bool, error) {
	known := recall(dir)
	if err := size.check(); err != nil || known.has(host) {
		return false, err
	}
	known[host] = size
	return true, known.store(dir)
}

// Remember replaces what dir knows of the hosts that have answered.
func Remember(dir home.Dir, answers []Answer) error {
	known := recall(dir)
	known.learn(answers)
	return known.store(dir)
}

// memory is the size that each host last reported, by name. To lose it costs only another look.
type memory map[string]Size

func memoryFile(dir home.Dir) string { return filepath.Join(string(dir), "host-sizes.json") }

func recall(dir home.Dir) memory {
	var known memory
	if text, err := os.ReadFile(memoryFile(dir)); err != nil || json.Unmarshal(text, &known) != nil || known == nil {
		return memory{}
	}
	return known
}

func (m memory) has(host string) bool {
	_, known := m[host]
	return known
}

func (m memory) learn(answers []Answer) (learned bool) {
	for _, answer := range answers {
		if answer.Err == nil {
			m[answer.Host], learned = answer.Size, true
		}
	}
	return learned
}

func (m memory) store(dir home.Dir) error {
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	if err := dir.Create(); err != nil {
		return err
	}
	partial := fmt.Sprint(memoryFile(dir), ".", os.Getpid())
	defer os.Remove(partial)
	if err := os.WriteFile(partial, text, 0o600); err != nil {
		return err
	}
	return os.Rename(partial, memoryFile(dir))
}

// smallest returns what each of the hosts has, as far as they are known.
func (m memory) smallest(hosts []string) Size {
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return !m.has(host) })
	if len(hosts) == 0 {
		return Size{Resources: unit.Resources{CPUs: unit.CPU, Memory: unit.MaxMemory}}
	}
	least := m[hosts[0]]
	for _, host := range hosts[1:] {
		a, b := least.Resources, m[host].Resources
		least.Resources = unit.Resources{CPUs: min(a.CPUs, b.CPUs), Memory: min(a.Memory, b.Memory), GPUs: min(a.GPUs, b.GPUs)}
		if least.GPUType != m[host].GPUType {
			least.GPUType = ""
		}
	}
	return least
}
