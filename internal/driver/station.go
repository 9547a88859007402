package driver

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"charter/internal/driver/depot"
	"charter/internal/runner"
	"charter/internal/site"
	"charter/internal/sshlink"
	"charter/internal/world"
)

// The pause before connecting again grows while connections fail, or die young.
const (
	shortestPause      = 10 * time.Millisecond
	longestPause       = 2 * time.Second
	longestRemotePause = 10 * time.Second
	deniedPause        = time.Minute // hosts ban those who keep failing to log in
)

// blip is how long a host that was connected may be away before the engine hears of it, and plans again.
const blip = 5 * time.Second

// station is the driver's side of one runner.
type station struct {
	*Driver
	name   string
	hosts  []int
	remote bool
	needed chan struct{} // there is something to tell the runner, and no line

	line      *line // nil while not connected
	parts     map[runner.Key]*part
	queue     []*part          // whose orders have yet to be sent
	forgotten []runner.Key     // likewise
	gpus      map[int][]string // device ids, by host
	skew      skew

	down     string // why it is unreachable, as the engine has been told
	occupied map[int]world.Occupied
	cause    error       // why there is no line
	doubt    *time.Timer // runs during a blip
}

func (d *Driver) makeStations() {
	var local *station
	d.byHost = make(map[int]*station, len(d.config.Site.Hosts))
	for host, h := range d.config.Site.Hosts {
		pool := &d.config.Site.Pools[h.Pool]
		remote := isRemote(pool)
		s := local
		if remote || s == nil {
			s = d.addStation(stationName(pool, h), remote)
		}
		if s.hosts, d.byHost[host] = append(s.hosts, host), s; !remote {
			local = s
		}
	}
	if local == nil && len(rehearsalPools(d.config.Site)) > 0 {
		local = d.addStation(localhost, false)
	}
	if d.byHost[noHost] = local; local != nil {
		local.dealLocalGPUs()
	}
}

func (d *Driver) addStation(name string, remote bool) *station {
	s := &station{
		Driver: d, name: name, remote: remote, needed: make(chan struct{}, 1),
		parts: map[runner.Key]*part{}, occupied: map[int]world.Occupied{},
	}
	d.stations = append(d.stations, s)
	return s
}

const localhost = "localhost"

func stationName(pool *site.Pool, host site.Host) string {
	if isRemote(pool) {
		return host.Name
	}
	return localhost
}

func (s *station) pool(host int) *site.Pool {
	if host == noHost {
		return &site.Pool{Driver: site.LocalDriver}
	}
	return &s.config.Site.Pools[s.config.Site.Hosts[host].Pool]
}

func (s *station) start() {
	if s.open.Err() != nil {
		return
	}
	if s.remote || runner.HasRecords(s.config.Home) || depot.HasWork(s.config.Home) {
		poke(s.needed)
	}
	s.running.Go(s.stayConnected)
	if s.remote {
		time.AfterFunc(blip, func() { s.locked(s.reportIfSlowToStart) })
	}
}

var errSlowToStart = errors.New("still connecting, or installing the runner")

// reportIfSlowToStart keeps work off a host whose first connection has neither been made nor failed. Over a slow
// link, sending the runner takes minutes.
func (s *station) reportIfSlowToStart() {
	if s.line == nil && s.cause == nil && s.open.Err() == nil {
		s.cause = errSlowToStart
		s.reportReach()
	}
}

func (s *station) forget(p *part) {
	delete(s.parts, p.terms.Key)
	s.forgotten = append(s.forgotten, p.terms.Key)
	if p.courier != nil {
		p.courier.dismiss()
	}
}

// flush sends the runner what has been queued. With no line, the next one will tell it all.
func (s *station) flush() {
	if len(s.queue)+len(s.forgotten) == 0 {
		return
	}
	request := runner.Request{Forget: s.forgotten}
	queue := s.queue
	s.queue, s.forgotten = nil, nil
	for _, p := range queue {
		switch p.queued = false; {
		case s.parts[p.terms.Key] != p: // an order after its Forget would start the part anew
		case s.line != nil && !p.withdrawn:
			request.Orders = append(request.Orders, s.line.orderFor(p))
		default:
			s.withdrawIfUnwanted(p)
		}
	}
	if s.line == nil {
		poke(s.needed)
	} else {
		s.line.runner.Send(request)
	}
}

// stayConnected keeps a line whenever one is needed, until the driver is closed.
func (s *station) stayConnected() {
	for pause := shortestPause; s.awaitNeed(); poke(s.needed) {
		l, err := s.connect()
		if err == nil {
			began := time.Now()
			if err = l.converse(); time.Since(began) > longestPause {
				pause = shortestPause
			}
		}
		s.locked(func() { s.lose(err, l != nil) })
		if errors.Is(err, sshlink.ErrDenied) {
			pause = deniedPause
		}
		if !sleep(s.open, pause) {
			return
		}
		if s.remote {
			pause = min(2*pause, longestRemotePause)
		} else {
			pause = min(2*pause, longestPause)
		}
	}
}

// awaitNeed reports false if the driver was closed with nothing left to send.
func (s *station) awaitNeed() bool {
	select {
	case <-s.needed:
		return true
	case <-s.open.Done():
		return len(s.needed) > 0
	}
}

// attach tells a new line's runner all that is live.
func (s *station) attach(l *line) {
	s.line, s.cause = l, nil
	if s.doubt != nil {
		s.doubt.Stop()
		s.doubt = nil
	}
	request := runner.Request{Complete: true}
	byKey := func(a, b runner.Key) int { return cmp.Or(cmp.Compare(a.Grant, b.Grant), cmp.Compare(a.Rank, b.Rank)) }
	for _, key := range slices.SortedFunc(maps.Keys(s.parts), byKey) {
		if p := s.parts[key]; !p.withdrawn {
			request.Orders = append(request.Orders, l.orderFor(p))
		}
	}
	if l.runner.Send(request); s.open.Err() != nil {
		l.runner.Finish()
	}
	s.reportReach()
}

// detach forgets what held only for the line: by the next, the host may have been restarted.
func (s *station) detach() {
	s.line = nil
	poke(s.news) // of doubt
	for _, p := range s.parts {
		p.courier, p.staging, p.ready = nil, false, p.known || !p.needsStaging()
		s.withdrawIfUnwanted(p)
	}
}

// lose notes why there is no line, after one has ended or could not be made.
func (s *station) lose(cause error, hadLine bool) {
	if s.open.Err() != nil {
		return
	}
	switch s.cause = cause; {
	case hadLine:
		s.config.Log.Warn("lost the runner; connecting again", "host", s.name, "error", cause)
		if s.remote {
			var doubt *time.Timer
			doubt = time.AfterFunc(blip, func() { s.locked(func() { s.endDoubt(doubt) }) })
			s.doubt = doubt
		}
	case s.doubt == nil:
		s.reportReach()
	}
}

func (s *station) endDoubt(doubt *time.Timer) {
	if s.doubt == doubt {
		s.doubt = nil
		s.reportReach()
	}
}

// reportReach tells the engine whether there is a line and why not, if that is news.
func (s *station) reportReach() {
	poke(s.news) // doubt is over, even if there is no event
	var cause string
	if s.cause != nil {
		cause = s.cause.Error()
	}
	if cause == s.down {
		return
	}
	if s.down = cause; cause != "" {
		s.config.Log.Error("cannot reach the runner; trying until it works", "host", s.name, "error", cause)
	}
	for _, host := range s.hosts {
		s.report(world.Reachable{Host: host, Up: cause == "", Cause: cause})
	}
}
