package admit

import (
	"fmt"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
)

// CheckPools returns an error if a job names a pool that the site lacks.
func CheckPools(s *site.Site, spec *job.Spec) error {
	for i := range spec.Steps {
		if name := spec.Steps[i].Pool; name != "" {
			if _, found := s.PoolNamed(name); !found {
				return &job.FieldError{Field: "pool", Problem: fmt.Sprintf("the site has no pool %q", name)}
			}
		}
	}
	return nil
}

// TooLarge says why no pool of a site could ever run one of a job's steps, or returns "".
func TooLarge(s *site.Site, spec *job.Spec) string {
	for i := range spec.Steps {
		step := &spec.Steps[i]
		if suited(s, step) {
			continue
		}
		if len(spec.Steps) > 1 {
			return fmt.Sprintf("step %s: %s", step.Name, whyTooLarge(s, step))
		}
		return whyTooLarge(s, step)
	}
	return ""
}

func suited(s *site.Site, step *job.Step) bool {
	for p := range s.Pools {
		if plan.Suits(&s.Pools[p], step) {
			return true
		}
	}
	return false
}

func whyTooLarge(s *site.Site, step *job.Step) string {
	var largest unit.Resources
	allowed, hosts := false, 0
	for p := range s.Pools {
		if pool := &s.Pools[p]; plan.Allows(pool, step) {
			allowed, largest = true, largest.Max(pool.Size)
			if pool.Size.Covers(step.Need) {
				hosts = max(hosts, pool.Hosts.High-pool.Hosts.Low)
			}
		}
	}
	const tooMuch = "it asks for %s %v, and no host has more than %v"
	switch need := step.Need; {
	case !allowed && step.GPUType == "":
		return "no pool that it may use can see its folder"
	case !allowed:
		return fmt.Sprintf("it asks for gpus %s:%d, and no host that it may use has that type", step.GPUType, need.GPUs)
	case need.GPUs > 0 && largest.GPUs == 0:
		return fmt.Sprintf("it asks for gpus %d, and no host has any", need.GPUs)
	case need.CPUs > largest.CPUs:
		return fmt.Sprintf(tooMuch, "cpus", need.CPUs, largest.CPUs)
	case need.Memory > largest.Memory:
		return fmt.Sprintf(tooMuch, "memory", need.Memory, largest.Memory)
	case need.GPUs > largest.GPUs:
		return fmt.Sprintf(tooMuch, "gpus", need.GPUs, largest.GPUs)
	case hosts == 0:
		return fmt.Sprintf("no one host has %v", need)
	}
	return fmt.Sprintf("it asks for nodes %d, and no pool has more than %d of that size", step.Nodes, hosts)
}

// cutTo returns the offer that makes a job small enough for a pool.
func cutTo(pool *site.Pool, spec *job.Spec) job.Offer {
	var offer job.Offer
	for i := range spec.Steps {
		step := &spec.Steps[i]
		cut(&offer.Nodes, step.Nodes, pool.Hosts.High-pool.Hosts.Low)
		cut(&offer.CPUs, step.Need.CPUs, pool.Size.CPUs)
		cut(&offer.Memory, step.Need.Memory, pool.Size.Memory)
		cut(&offer.GPUs, step.Need.GPUs, pool.Size.GPUs)
	}
	return offer
}

func cut[T ~int | ~int64](offered *T, asked, has T) {
	if asked > has {
		*offered = has
	}
}
