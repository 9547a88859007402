package admit

import (
	"fmt"
	"slices"
	"strings"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/site"
	"charter/internal/unit"
)

// CheckPools returns an error if a job names a pool that the site lacks.
func CheckPools(s *site.Site, spec *job.Spec) error {
	for i := range spec.Steps {
		if name := spec.Steps[i].Pool; name != "" {
			_, owned := s.PoolNamed(name)
			if _, rented := s.CloudNamed(name); !owned && !rented {
				return &job.FieldError{Field: "pool", Problem: fmt.Sprintf("the site has no pool %q", name)}
			}
		}
	}
	return nil
}

// TooLarge says why no pool of a site could ever run one of a job's steps, or returns "".
func TooLarge(s *site.Site, spec *job.Spec) string {
	if Owned(s, spec) {
		return ""
	}
	offerings := plan.Offerings(s, spec)
	for _, step := range plan.Shapes(spec) {
		if suited(s, step) || slices.ContainsFunc(offerings, func(o *plan.Offering) bool { return o.Serves(s, step) }) {
			continue
		}
		var reasons []string
		if _, rented := s.CloudNamed(step.Pool); len(s.Pools) > 0 && !rented {
			reasons = append(reasons, whyTooLarge(s, step))
		}
		if _, owned := s.PoolNamed(step.Pool); len(s.Clouds) > 0 && !owned {
			reasons = append(reasons, whyNotRented(s, spec, step))
		}
		if len(spec.Steps) > 1 {
			return fmt.Sprintf("step %s: %s", step.Name, strings.Join(reasons, "; "))
		}
		return strings.Join(reasons, "; ")
	}
	return ""
}

// Owned reports whether the site's own hosts could run all of a job.
func Owned(s *site.Site, spec *job.Spec) bool {
	for i := range spec.Steps {
		if !suited(s, &spec.Steps[i]) {
			return false
		}
	}
	return true
}

// whyNotRented names the first thing that would have to change for a step to have a machine rented.
func whyNotRented(s *site.Site, spec *job.Spec, step *job.Step) string {
	offered := func(change func(*job.Spec, *job.Step)) bool {
		other := *spec
		other.Steps = []job.Step{*step}
		change(&other, &other.Steps[0])
		return len(plan.Offerings(s, &other)) > 0
	}
	switch {
	case slices.ContainsFunc(spec.Steps, func(step job.Step) bool { return step.Limit == 0 }):
		return "nothing is rented for a job with no time limit, since its cost would have no bound"
	case step.Tied && offered(func(_ *job.Spec, step *job.Step) { step.Tied = false }):
		return "its folder was not sent along, so no rented machine can see it"
	case step.Need.GPUs > 0 && step.GPUType == "":
		return fmt.Sprintf("a GPU is never rented without its type; give one, as in --gpus %s:%d", someGPU(s), step.Need.GPUs)
	case offered(func(spec *job.Spec, _ *job.Step) { spec.Burstable = true }):
		return "only burstable machine types could run it; allow them with --burstable"
	case offered(func(spec *job.Spec, _ *job.Step) { spec.Arch = job.AnyArch }):
		return "only machine types of another architecture could run it; allow them with --arch any"
	case offered(func(_ *job.Spec, step *job.Step) { step.Nodes = 1 }):
		return fmt.Sprintf("no quota allows %d machines of its size at once", step.Nodes)
	case step.GPUType != "":
		return fmt.Sprintf("no machine type within the quota has %v, with GPUs of type %s", step.Need, step.GPUType)
	}
	return fmt.Sprintf("no machine type within the quota has %v", step.Need)
}

// someGPU returns a type of GPU that the site can rent.
func someGPU(s *site.Site) string {
	for _, cloud := range s.Clouds {
		if i := slices.IndexFunc(cloud.Types, func(t site.MachineType) bool { return t.GPUType != "" }); i >= 0 {
			return cloud.Types[i].GPUType
		}
	}
	return "TYPE"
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
