package site

import "slices"

// HostNumber returns the index in s.Hosts of the host with this name.
func (s *Site) HostNumber(name string) (int, bool) {
	if s.hostNumbers != nil {
		number, ok := s.hostNumbers[name]
		return number, ok
	}
	number := slices.IndexFunc(s.Hosts, func(host Host) bool { return host.Name == name })
	return max(number, 0), number >= 0
}

// PoolNamed returns the index in s.Pools of the pool with this name.
func (s *Site) PoolNamed(name string) (int, bool) {
	index := slices.IndexFunc(s.Pools, func(pool Pool) bool { return pool.Name == name })
	return max(index, 0), index >= 0
}
