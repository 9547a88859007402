package doctor

import (
	"context"
	"time"

	"github.com/dustin/go-humanize"

	"charter/internal/probe"
	"charter/internal/site"
)

// oddSkew is a difference between clocks that tasks may notice, as make does.
const oddSkew = time.Minute

// checkHosts connects to each SSH host as a server would.
func checkHosts(ctx context.Context, s *site.Site) (all Findings) {
	for i := range s.Pools {
		pool := &s.Pools[i]
		if pool.Driver != site.SSHDriver {
			continue
		}
		var names []string
		for _, host := range s.Hosts[pool.Hosts.Low:pool.Hosts.High] {
			names = append(names, host.Name)
		}
		for _, answer := range probe.Hosts(ctx, pool, names) {
			all = append(all, checkHost(pool, &answer)...)
		}
	}
	return all
}

func checkHost(pool *site.Pool, answer *probe.Answer) Findings {
	subject := "host " + answer.Host
	if answer.Err != nil {
		return Findings{found(Problem, subject, "%v", answer.Err)}
	}
	has := answer.Size.Resources
	all := Findings{found(OK, subject, "%v, with %s free", has, humanize.IBytes(answer.FreeSpace))}
	warn := func(format string, args ...any) { all = append(all, found(Warning, subject, format, args...)) }
	switch {
	case has.CPUs < pool.Size.CPUs || has.Memory < pool.Size.Memory || has.GPUs < pool.Size.GPUs:
		warn("pool %s counts on more: %v; lower the sizes that it states, or measure again with 'charter hosts add %s'",
			pool.Name, pool.Size, answer.Host)
	case has.GPUs > pool.Size.GPUs || has.CPUs >= 2*pool.Size.CPUs:
		all[0].Detail += "; pool " + pool.Name + " uses only " + pool.Size.String()
	}
	if answer.FreeSpace < lowSpace {
		warn("its disk is nearly full; make room, or set the pool's folder to another")
	}
	if answer.Skew.Abs() > oddSkew {
		warn("its clock is %v off; charter allows for that, but tasks see it", answer.Skew.Abs().Round(time.Second))
	}
	if !answer.Enforcement.MemoryLimit.Works { // as is usual, since an SSH session may make no cgroups
		all[0].Detail += "; memory is booked but not enforced"
	}
	return all
}
