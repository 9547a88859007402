// Package site describes the hosts that charter may use and the rules for using them.
// The server and the simulator read the same site file.
package site

import (
	"charter/internal/ranges"
	"charter/internal/unit"
)

// Site is a site file with every default filled in. It does not change while an engine uses it.
type Site struct {
	Pools []Pool // in the file's order, which is the order of preference
	Hosts []Host // pool by pool; a host's index here is its number

	Clouds []Cloud // the pools that are rented, and so have no hosts

	Start    unit.Duration // booked before each task, for it to be started
	Grace    unit.Duration // the default time between TERM and KILL
	Stop     unit.Duration // booked after each task, for its end to be confirmed
	Margin   Margin
	Patience unit.Duration // how long best-effort work waits before new promises must plan around it

	Save, Restore unit.Duration // what a checkpoint takes, besides the time for its memory
	SaveRate      unit.Rate     // at which a host saves or restores memory, one task at a time; zero for no time
	Bandwidth     unit.Rate     // at which images and saved memory reach hosts; zero for no time
	Trust         bool          // take it without evidence that a task can checkpoint

	Policy map[string]string // names by slot; a slot that is absent has its default

	Files []string // the catalogs, speed tables and traces that were read
	Notes []string // what was left out of them, and why; each begins with its file

	hostNumbers map[string]int // by name; nil in a Site that is written as a literal
}

// Pool is hosts of one size that are reached and shared in one way.
type Pool struct {
	Name      string
	Driver    string
	Exclusive bool           // tasks take whole hosts
	Size      unit.Resources // of each host
	GPUType   string
	Hosts     ranges.Range // host numbers
	SSH       SSH
}

// TakesTurns reports whether a save or a restore may have to wait for those of others on its host.
// With no limit on memory there would be no bound on that wait, so there it is left out.
func (p *Pool) TakesTurns() bool { return !p.Exclusive && p.Size.Memory < unit.MaxMemory }

// Host is one machine. Its name is unique in the site.
type Host struct {
	Name string
	Pool int // index in Site.Pools
}

// Margin is the time that a new plan leaves free before its deadline. At most one field is set.
type Margin struct {
	Fixed    unit.Duration
	PerMille int // of the time from now to the deadline; below 1000
}

// Due returns when a plan made now must end.
func (m Margin) Due(now, deadline unit.Time) unit.Time {
	return deadline.Add(-m.Fixed - deadline.Sub(now)*unit.Duration(m.PerMille)/1000)
}

// Deadline returns a deadline that is just late enough for a plan, made now or later, that ends at end.
func (m Margin) Deadline(now, end unit.Time) unit.Time {
	kept := unit.Duration(1000 - m.PerMille)
	return now.Add(m.Fixed + (end.Sub(now)*1000+kept-1)/kept)
}

// Service is what an operator has said about a host. The zero value is a host in service.
type Service struct {
	Drained     bool        `json:"drained,omitempty"` // nothing new starts there
	Maintenance []unit.Span `json:"maintenance,omitempty"`
	Reason      string      `json:"reason,omitempty"`
}
