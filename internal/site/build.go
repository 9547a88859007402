package site

import (
	"slices"
	"strconv"

	"charter/internal/ranges"
	"charter/internal/unit"
)

// MaxHosts is the most hosts that a site may have.
const MaxHosts = 1_000_000

// LocalDriver runs tasks on the server's own machine.
const LocalDriver = "local"

const localHost = "localhost"

// Options says what a site is for, and supplies what its file cannot know.
type Options struct {
	// Simulated stands in for every driver, and makes the overheads that the file leaves out zero.
	Simulated bool
	// Probe returns this machine's size and GPU type, for the sizes that a local pool leaves out.
	// Without it such a pool has one CPU a host and no limit on memory.
	Probe func() (unit.Resources, string)
	// ProbeHosts does the same for the named hosts of an ssh pool, and returns what each of them has.
	ProbeHosts func(pool *Pool, hosts []string) (unit.Resources, string)
	// CheckPolicy, if set, vets each entry under policy.
	CheckPolicy func(slot, name string) error

	base string // the folder of the site file
}

// Local returns the site of a user who has no site file: this machine, shared between tasks.
func Local(opts Options) *Site {
	s := withDefaults(opts)
	s.addLocalPool(opts)
	return s
}

// Uniform returns a simulated site of one exclusive pool. A size without memory has no limit on it.
func Uniform(hosts int, size unit.Resources) *Site {
	if size.Memory == 0 {
		size.Memory = unit.MaxMemory
	}
	return OfGroups(Group{Hosts: hosts, Size: size})
}

// Group is like hosts, as a workload describes them.
type Group struct {
	Hosts  int
	Size   unit.Resources
	Shared bool // between tasks
}

// OfGroups returns a simulated site with a pool for each group: cluster, cluster2 and so on.
func OfGroups(groups ...Group) *Site {
	s := withDefaults(Options{Simulated: true})
	for i, group := range groups {
		pool := Pool{Name: "cluster", Driver: LocalDriver, Exclusive: !group.Shared, Size: group.Size}
		if i > 0 {
			pool.Name += strconv.Itoa(i + 1)
		}
		s.addPool(pool, numberedNames(pool.Name, group.Hosts))
	}
	return s
}

// withDefaults returns a site that has no pools yet.
func withDefaults(opts Options) *Site {
	s := &Site{Margin: Margin{PerMille: 50}, Patience: 48 * unit.Hour, Trust: opts.Simulated}
	if !opts.Simulated {
		s.Start, s.Grace, s.Stop = 2*unit.Second, 5*unit.Second, unit.Second
	}
	return s
}

func (s *Site) addLocalPool(opts Options) {
	pool := Pool{Name: "local", Driver: LocalDriver}
	pool.Size, pool.GPUType = opts.defaultSize(&pool, []string{localHost})
	s.addPool(pool, []string{localHost})
}

// addPool adds a pool and its hosts. It returns the position in names of the first that the site
// already had, which spoils the site, or -1 if all are new.
func (s *Site) addPool(pool Pool, names []string) (repeated int) {
	if s.hostNumbers == nil {
		s.hostNumbers = make(map[string]int, len(names))
	}
	pool.Hosts = ranges.Range{Low: len(s.Hosts), High: len(s.Hosts) + len(names)}
	s.Hosts = slices.Grow(s.Hosts, len(names))
	for i, name := range names {
		s.hostNumbers[name] = len(s.Hosts)
		s.Hosts = append(s.Hosts, Host{Name: name, Pool: len(s.Pools)})
		if len(s.hostNumbers) < len(s.Hosts) {
			return i
		}
	}
	s.Pools = append(s.Pools, pool)
	return -1
}

func numberedNames(pool string, hosts int) []string {
	names := make([]string, hosts)
	for i := range names {
		names[i] = pool + "-" + strconv.Itoa(i)
	}
	return names
}

// defaultSize returns the size and GPU type of each host in a pool that states neither.
// The hosts of a local pool are equal parts of this machine.
func (o Options) defaultSize(pool *Pool, names []string) (size unit.Resources, gpuType string) {
	if o.ProbeHosts != nil && pool.Driver == SSHDriver {
		return o.ProbeHosts(pool, names)
	}
	size = unit.Resources{CPUs: unit.CPU, Memory: unit.MaxMemory}
	if o.Probe == nil || pool.Driver != LocalDriver {
		return size, ""
	}
	machine, gpuType := o.Probe()
	hosts := len(names)
	size.CPUs = max(machine.CPUs/unit.CPUs(hosts), 1)
	if !o.Simulated {
		size.Memory = machine.Memory / unit.Bytes(hosts)
	}
	if size.GPUs = machine.GPUs / int64(hosts); size.GPUs == 0 {
		gpuType = ""
	}
	return size, gpuType
}
