package history

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"charter/internal/format/textfile"
	"charter/internal/unit"
)

// track is what one file says of one market.
type track struct {
	path                string
	machine, zone, gpus string
	named               bool // its rows give both the type and the zone
	clock               Clock
	up, prices          samples
}

// sample is a price, or a count of machines.
type sample struct {
	at    unit.Time
	value int64
}

type samples []sample

func byTime(a, b sample) int { return cmp.Compare(a.at, b.at) }

// sort puts the samples in order of time. Of those at one time, the one that was taken last comes last.
func (s samples) sort() {
	if len(s) > 0 && s[0].at > s[len(s)-1].at {
		slices.Reverse(s)
	}
	if !slices.IsSortedFunc(s, byTime) {
		slices.SortStableFunc(s, byTime)
	}
}

// first returns the time of the track's earliest sample.
func (t *track) first() unit.Time {
	first := unit.Never
	for _, s := range []samples{t.up, t.prices} {
		if len(s) > 0 {
			first = min(first, s[0].at)
		}
	}
	return first
}

// retime gives each sample the time that to returns for its own.
func (t *track) retime(clock Clock, to func(unit.Time) unit.Time) {
	t.clock = clock
	for _, s := range []samples{t.up, t.prices} {
		for i := range s {
			s[i].at = to(s[i].at)
		}
	}
}

// The products that charter can run on. AWS listed the second for the years in which it had two kinds of network.
const (
	linux    = "Linux/UNIX"
	linuxVPC = "Linux/UNIX (Amazon VPC)"
)

// file gathers the tracks of a file as it is read.
type file struct {
	path   string
	tracks []*track
	notes  []string

	clock         Clock // of its rows
	byName        map[rowName]*track
	otherProducts textfile.Tally
}

type rowName struct {
	machine, zone string
	vpc           bool
}

func (f *file) note(format string, args ...any) {
	f.notes = append(f.notes, f.path+": "+fmt.Sprintf(format, args...))
}

// add takes in a row of a table, or a record of JSON.
func (f *file) add(line int, r *row) error {
	name := rowName{r.machine, r.zone, strings.EqualFold(r.product, linuxVPC)}
	if r.product != "" && !name.vpc && !strings.EqualFold(r.product, linux) {
		f.otherProducts.Add(line)
		return nil
	}
	if err := f.check(r); err != nil {
		return fmt.Errorf("%s:%d: %w", f.path, line, err)
	}
	if !r.probed && r.price == 0 {
		return nil
	}
	t := f.byName[name]
	if t == nil {
		if err := cmp.Or(checkName(r.machine), checkName(r.zone)); err != nil {
			return fmt.Errorf("%s:%d: %w", f.path, line, err)
		}
		t = &track{machine: r.machine, zone: r.zone, named: r.machine != "" && r.zone != "", clock: r.clock}
		f.byName[name], f.tracks = t, append(f.tracks, t)
	}
	if r.probed {
		t.up = append(t.up, sample{r.at, r.machines})
	}
	if r.price > 0 {
		t.prices = append(t.prices, sample{r.at, int64(r.price)})
	}
	return nil
}

func (f *file) check(r *row) error {
	switch f.clock = cmp.Or(f.clock, r.clock); {
	case r.clock == 0:
		return errors.New("no time is given; give one, or remove the row")
	case r.clock != f.clock:
		return errors.New("dates and seconds are mixed; write every time in one way")
	case r.free && (!r.probed || r.machines > 0):
		return fmt.Errorf("%w; give the price, or a header that names the column available", errFree)
	}
	return nil
}

// finish orders the tracks, and takes from the file's name what its content does not give.
func (f *file) finish() error {
	doubled := false
	for name, t := range f.byName {
		if name.vpc && f.byName[rowName{name.machine, name.zone, false}] != nil {
			t.up, t.prices, doubled = nil, nil, true
		}
	}
	if doubled {
		f.note("prices of %s left out where there are those of %s", linuxVPC, linux)
	}
	f.tracks = slices.DeleteFunc(f.tracks, func(t *track) bool { return t.first() == unit.Never })
	leftOut := f.otherProducts.AppendNote(nil, "price", "left out: not for "+linux)
	if len(f.tracks) == 0 {
		return fmt.Errorf("%s: %s", f.path, strings.Join(append([]string{"it holds no price and no availability"}, leftOut...), "; "))
	}
	for _, note := range leftOut {
		f.note("%s", note)
	}
	for _, t := range f.tracks {
		t.path = f.path
		t.takeNames(filepath.Base(f.path))
		t.up.sort()
		t.prices.sort()
	}
	return nil
}
