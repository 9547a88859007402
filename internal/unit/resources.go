package unit

// CPUs is an amount of processor, in thousandths of one.
type CPUs int64

// CPU is one processor.
const CPU CPUs = 1000

// Bytes is an amount of memory.
type Bytes int64

// Common sizes.
const (
	KiB Bytes = 1 << (10 * (iota + 1))
	MiB
	GiB
	TiB
)

// Money is millionths of a dollar.
type Money int64

// Dollar is one US dollar.
const Dollar Money = 1_000_000

// The most that a user may give. Any of the first three, times a million, still fits in 63 bits
// or, for memory, is only ever added up within one host.
const (
	MaxCPUs   = 1_000_000 * CPU
	MaxGPUs   = 1024
	MaxMemory = 1024 * TiB
	MaxMoney  = 1_000_000_000 * Dollar
)

// Resources is what a host has, or what a task needs on each of its hosts.
type Resources struct {
	CPUs   CPUs  `json:"cpus,omitempty"`
	Memory Bytes `json:"memory,omitempty"`
	GPUs   int64 `json:"gpus,omitempty"`
}

// Plus returns r+o.
func (r Resources) Plus(o Resources) Resources {
	return Resources{r.CPUs + o.CPUs, r.Memory + o.Memory, r.GPUs + o.GPUs}
}

// Minus returns r-o.
func (r Resources) Minus(o Resources) Resources {
	return Resources{r.CPUs - o.CPUs, r.Memory - o.Memory, r.GPUs - o.GPUs}
}

// Times returns r*n.
func (r Resources) Times(n int) Resources {
	return Resources{r.CPUs * CPUs(n), r.Memory * Bytes(n), r.GPUs * int64(n)}
}

// Min returns the lesser of each resource.
func (r Resources) Min(o Resources) Resources {
	return Resources{min(r.CPUs, o.CPUs), min(r.Memory, o.Memory), min(r.GPUs, o.GPUs)}
}

// Max returns the greater of each resource.
func (r Resources) Max(o Resources) Resources {
	return Resources{max(r.CPUs, o.CPUs), max(r.Memory, o.Memory), max(r.GPUs, o.GPUs)}
}

// Covers reports whether r has at least need of every resource.
func (r Resources) Covers(need Resources) bool {
	return r.CPUs >= need.CPUs && r.Memory >= need.Memory && r.GPUs >= need.GPUs
}

// Holds returns how many times need fits in r. Every need has some CPU.
func (r Resources) Holds(need Resources) int {
	if !r.Covers(need) {
		return 0
	}
	n := int64(r.CPUs / need.CPUs)
	if need.Memory > 0 {
		n = min(n, int64(r.Memory/need.Memory))
	}
	if need.GPUs > 0 {
		n = min(n, r.GPUs/need.GPUs)
	}
	return int(n)
}
