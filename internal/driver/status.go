package driver

import (
	"slices"
	"strconv"
	"time"

	"charter/internal/probe"
	"charter/internal/runner"
	"charter/internal/world"
)

// lookInterval is how often a host is asked for its clock, its disk and its GPUs.
const lookInterval = 5 * time.Second

func (l *line) watch() {
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-l.recheck:
		case <-time.After(lookInterval):
		}
		if l.look() != nil { // only with the link
			return
		}
	}
}

func (l *line) look() error {
	client, err := l.depot()
	if err != nil {
		return err
	}
	sent := l.now()
	status, err := client.Status(l.ctx)
	if err != nil {
		return err
	}
	received := l.now()
	first := l.home == ""
	if first && l.config.Measured != nil {
		l.config.Measured(l.ctx, l.name, probe.Size{Resources: status.Size, GPUType: status.GPUType})
	}
	l.locked(func() {
		if first {
			l.home = status.Home
			l.dealGPUs(status.GPUs)
		}
		before := l.skew
		if l.skew = before.revised(sent, status.Asked, status.Answered, received); l.skew != before {
			for _, p := range l.parts {
				l.order(p.grant) // for its curfew
			}
		}
		l.reportOccupied(status.Occupied, status.Unfit)
	})
	return nil
}

// dealLocalGPUs finds this machine's GPUs if the site has a use for them, and then keeps an eye on them.
func (s *station) dealLocalGPUs() {
	var devices []string
	if s.statedGPUs() > 0 {
		devices = runner.Probe().GPUs
	}
	if s.dealGPUs(devices); len(devices) == 0 {
		return
	}
	s.running.Go(func() {
		for more := true; more; more = sleep(s.open, lookInterval) {
			busy := runner.OccupiedGPUs(devices)
			s.locked(func() { s.reportOccupied(busy, "") })
		}
	})
}

func (s *station) statedGPUs() (n int) {
	for _, host := range s.hosts {
		n += int(s.pool(host).Size.GPUs)
	}
	return n
}

// dealGPUs shares the machine's devices out among its hosts, in order. If the site states more than
// there are, all are plain numbers: a mixture might name one device twice.
func (s *station) dealGPUs(devices []string) {
	if stated := s.statedGPUs(); len(devices) < stated {
		devices = make([]string, stated)
		for i := range devices {
			devices[i] = strconv.Itoa(i)
		}
	}
	s.gpus = make(map[int][]string, len(s.hosts))
	for _, host := range s.hosts {
		n := s.pool(host).Size.GPUs
		s.gpus[host], devices = devices[:n], devices[n:]
	}
}

// device names a host's nth GPU. A grant from before the site file was edited may name one that is gone.
func (s *station) device(host, n int) string {
	if n < len(s.gpus[host]) {
		return s.gpus[host][n]
	}
	return strconv.Itoa(n)
}

// reportOccupied tells the engine what is news. Busy are positions among all the machine's devices.
func (s *station) reportOccupied(busy []int, unfit string) {
	first := 0
	for _, host := range s.hosts {
		now := world.Occupied{Host: host, Unfit: unfit}
		for n := range s.gpus[host] {
			if slices.Contains(busy, first+n) {
				now.GPUs = append(now.GPUs, n)
			}
		}
		first += len(s.gpus[host])
		if before := s.occupied[host]; before.Unfit != unfit || !slices.Equal(before.GPUs, now.GPUs) {
			s.occupied[host] = now
			s.report(now)
		}
	}
}
