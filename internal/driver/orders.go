package driver

import (
	"slices"
	"strconv"

	"charter/internal/job"
	"charter/internal/runner"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/world"
)

// orders returns one order for each rank of a grant.
func (d *Driver) orders(start world.Start) []runner.Order {
	grant, step := start.Grant, &start.Spec.Steps[start.Grant.Step]
	hosts := slices.Collect(grant.Hosts.All())
	order := runner.Order{
		Job:     grant.Job,
		Step:    grant.Step,
		Tasks:   slices.Clone(grant.Tasks),
		Array:   step.Array != nil,
		Command: step.Command,
		Dir:     start.Spec.Dir,
		Env:     start.Spec.Env,
		Size:    grant.Size,
		StartBy: grant.StartBy,
		Began:   grant.Began,
		Grace:   step.Grace,

		Checkpoint: step.Interrupt == job.Checkpoint,
		Signal:     step.Signal,
	}
	if len(hosts) > 1 {
		for _, host := range hosts {
			order.Hosts = append(order.Hosts, d.config.Site.Hosts[host].Name)
		}
	}
	orders := make([]runner.Order, len(hosts))
	for rank, host := range hosts {
		order.Key, order.GPUs = runner.Key{Grant: grant.ID, Rank: rank}, nil
		if rank < len(grant.GPUs) {
			for _, n := range grant.GPUs[rank] {
				order.GPUs = append(order.GPUs, d.device(host, n))
			}
		}
		orders[rank] = order
	}
	return orders
}

// limits returns the time limit of each of a grant's tasks, by index.
func limits(start world.Start) map[int]unit.Duration {
	step := &start.Spec.Steps[start.Grant.Step]
	if step.Limit == 0 {
		return nil
	}
	limits := make(map[int]unit.Duration, len(start.Grant.Tasks))
	for _, task := range start.Grant.Tasks {
		limits[task.Index] = start.Grant.Limit(step, task)
	}
	return limits
}

// device names a host's nth GPU. A grant from before the site file was edited may name one that is gone.
func (d *Driver) device(host, n int) string {
	if n < len(d.gpus[host]) {
		return d.gpus[host][n]
	}
	return strconv.Itoa(n)
}

// dealGPUs shares the machine's devices out among the hosts, in order. If the site states more than
// there are, all are plain numbers: a mixture might name one device twice.
func dealGPUs(s *site.Site, probe func() []string) [][]string {
	stated := 0
	for _, host := range s.Hosts {
		stated += int(s.Pools[host.Pool].Size.GPUs)
	}
	var devices []string
	if stated > 0 {
		devices = probe()
	}
	if len(devices) < stated {
		devices = make([]string, stated)
		for i := range devices {
			devices[i] = strconv.Itoa(i)
		}
	}
	dealt := make([][]string, len(s.Hosts))
	for i, host := range s.Hosts {
		n := s.Pools[host.Pool].Size.GPUs
		dealt[i], devices = devices[:n], devices[n:]
	}
	return dealt
}
