package lwf

import (
	"slices"
	"strings"

	"charter/internal/job"
	"charter/internal/unit"
)

// nodes is a <nodes> element: the hosts of a site, or the VMs of a lease.
type nodes struct {
	sets      []nodeSet // one for each size, in the file's order
	count     int
	hasOthers bool // resources besides CPU and Memory
}

type nodeSet struct {
	count int
	size  unit.Resources
}

// maxSizes bounds the pools of a site, and the search for a size among them.
const maxSizes = 1000

func readNodes(e *element) (n nodes, err error) {
	for _, child := range e.children {
		var set nodeSet
		if set.count, err = value(child, "numnodes", parseNodeCount); err != nil {
			return n, err
		}
		if set.size, err = n.readSize(child); err != nil {
			return n, err
		}
		if n.add(set); n.count > job.MaxNodes || len(n.sets) > maxSizes {
			return n, child.errorf("too many nodes; the most is %d, of %d sizes", job.MaxNodes, maxSizes)
		}
	}
	return n, nil
}

func (n *nodes) add(set nodeSet) {
	n.count += set.count
	if i := slices.IndexFunc(n.sets, func(s nodeSet) bool { return s.size == set.size }); i >= 0 {
		n.sets[i].count += set.count
	} else {
		n.sets = append(n.sets, set)
	}
}

func (n *nodes) readSize(set *element) (size unit.Resources, err error) {
	for _, res := range set.children {
		kind, err := value(res, "type", parseName)
		switch {
		case err != nil:
		case strings.EqualFold(kind, "CPU"):
			err = addAmounts(&size.CPUs, res, parsePercent, unit.MaxCPUs)
		case strings.EqualFold(kind, "Memory"):
			err = addAmounts(&size.Memory, res, parseMegabytes, unit.MaxMemory)
		default:
			n.hasOthers = true
		}
		if err != nil {
			return size, err
		}
	}
	if size.CPUs == 0 {
		return size, set.errorf(`no CPU; add <res type="CPU" amount="100"/>`)
	}
	return size, nil
}

// addAmounts adds the amount of each instance of a resource, or its own if it lists none.
func addAmounts[T unit.CPUs | unit.Bytes](total *T, res *element, parse func(string) (T, error), most T) error {
	instances := res.children
	if len(instances) == 0 {
		instances = []*element{res}
	}
	for _, instance := range instances {
		amount, err := value(instance, "amount", parse)
		if err != nil {
			return err
		}
		if *total += amount; *total > most {
			return res.errorf("the amounts add up to more than %v", most)
		}
	}
	return nil
}

// largest returns the least size that covers every node.
func (n *nodes) largest() (size unit.Resources) {
	for _, set := range n.sets {
		size = size.Max(set.size)
	}
	return size
}
