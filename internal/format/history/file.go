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

// maxSamples bounds the memory that a history takes.
const maxSamples = 10_000_000

// The products that charter can run on. AWS listed the second in the years when it had two kinds of network.
const (
	linux    = "Linux/UNIX"
	linuxVPC = "Linux/UNIX (Amazon VPC)"
)

var errFree = errors.New("the price is zero, but no machine is free")

// file gathers the tracks of a file as it is read.
type file struct {
	path    string
	tracks  []*track
	notes   []string
	samples int // with those of the files before it

	first                row // the others must be like it
	byName               map[rowName]*track
	otherProducts, blank textfile.Tally
}

type rowName struct {
	machine, zone string
	vpc           bool
}

func (f *file) read() error {
	text, err := textfile.Read(f.path)
	switch {
	case err != nil:
	case isJSON(text):
		err = f.readJSON(text)
	default:
		err = f.readTable(text)
	}
	if err != nil {
		return err
	}
	return f.finish()
}

func (f *file) note(format string, args ...any) {
	f.notes = append(f.notes, f.path+": "+fmt.Sprintf(format, args...))
}

func (f *file) countSample() error {
	if f.samples++; f.samples > maxSamples {
		return fmt.Errorf("more than %d samples in all; give fewer files, or shorter ones", maxSamples)
	}
	return nil
}

// add takes in a row of a table, or a record of JSON.
func (f *file) add(line int, r *row) error {
	if err := cmp.Or(f.check(r), f.countSample()); err != nil {
		return fmt.Errorf("%s:%d: %w", f.path, line, err)
	}
	name := rowName{r.machine, r.zone, strings.EqualFold(r.product, linuxVPC)}
	switch {
	case r.product != "" && !name.vpc && !strings.EqualFold(r.product, linux):
		f.otherProducts.Add(line)
		return nil
	case !r.probed && r.price == 0:
		f.blank.Add(line)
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
	if f.first.clock == 0 {
		f.first = *r
	}
	switch first := &f.first; {
	case r.clock == 0:
		return errors.New("no time is given; give one, or remove the row")
	case r.clock != first.clock:
		return errors.New("dates and seconds are mixed; write every time in one way")
	case (r.machine == "") != (first.machine == ""), (r.zone == "") != (first.zone == ""), (r.product == "") != (first.product == ""):
		return errors.New("of this row and the first, one lacks a type, zone or product that the other gives; give it in every row")
	case r.free && (!r.probed || r.machines > 0):
		return fmt.Errorf("%w; give the price, or a header that names the column available", errFree)
	}
	return nil
}

// finish orders the tracks, and takes from the file's name what its content does not give.
func (f *file) finish() error {
	f.preferPlainLinux()
	f.tracks = slices.DeleteFunc(f.tracks, func(t *track) bool { return t.first() == unit.Never })
	leftOut := f.blank.AppendNote(f.otherProducts.AppendNote(nil, "price", "left out: not for "+linux), "row", "left out: no value")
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
	if f.first.clock == Seconds && !slices.ContainsFunc(f.tracks, func(t *track) bool { return !isSpreadsheetDay(t.first()) }) {
		return fmt.Errorf("%s: its times look like a spreadsheet's numbers of days; format them as dates, or if they are seconds add a row at 0", f.path)
	}
	return nil
}

// isSpreadsheetDay reports whether a number of seconds is also that which spreadsheets give a day from 2009, when
// spot markets began, to 2050.
func isSpreadsheetDay(at unit.Time) bool {
	number := at / unit.Time(unit.Second)
	return 39814 <= number && number < 54789
}

// preferPlainLinux empties the tracks of linuxVPC whose markets have another.
func (f *file) preferPlainLinux() {
	doubled := false
	for name, t := range f.byName {
		if name.vpc && f.byName[rowName{name.machine, name.zone, false}] != nil {
			t.up, t.prices, doubled = nil, nil, true
		}
	}
	if doubled {
		f.note("prices of %s left out where there are those of %s", linuxVPC, linux)
	}
}
