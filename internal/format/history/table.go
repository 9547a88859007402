package history

import (
	"fmt"
	"strings"

	"charter/internal/format/table"
	"charter/internal/unit"
)

// row is a line of a table, or a record of JSON.
type row struct {
	at                     unit.Time
	clock                  Clock // zero if it has no time
	machine, zone, product string
	machines               int64
	price                  unit.Money
	probed                 bool // it gives machines
	free                   bool // it gives a price of zero

	dates *dateReader
}

var columns = []table.Column[row]{
	{Name: "time", Read: (*row).readTime},
	{Name: "date", Also: []string{"Timestamp", "datetime"}, Read: (*row).readDate},
	{Name: "type", Also: []string{"InstanceType"}, Read: func(r *row, text string) error { r.machine = text; return nil }},
	{Name: "zone", Also: []string{"AvailabilityZone"}, Read: func(r *row, text string) error { r.zone = text; return nil }},
	{Name: "product", Also: []string{"ProductDescription"}, Read: func(r *row, text string) error { r.product = text; return nil }},
	{Name: "available", Also: []string{"availability"}, Read: (*row).readMachines},
	{Name: "price", Also: []string{"SpotPrice"}, Read: (*row).readPrice},
}

func (f *file) readTable(text string) error {
	schema := table.Schema[row]{Columns: columns, Open: true, Blank: row{dates: new(dateReader)}, Headerless: []string{"time", "price"}}
	rows, err := schema.Parse(f.path, text)
	switch {
	case err != nil:
		return err
	case rows.Has("time") == rows.Has("date"):
		return rows.Errorf("the header needs just one column of times, named time, date or Timestamp")
	case !rows.Has("price") && !rows.Has("available"):
		return rows.Errorf("the header needs a column named price, SpotPrice, available or availability")
	}
	return rows.Each(f.add)
}

// Unix time has had ten digits since 2001, and no simulation lasts so many seconds.
const (
	unixDigits = 10
	leastUnix  = 1e9 * unit.Second
)

// readTime reads seconds from the start of a simulation, or a date.
func (r *row) readTime(text string) error {
	magnitude, negative := strings.CutPrefix(text, "-")
	if ms, err := unit.ParseSeconds(magnitude); err == nil && unit.Duration(ms) < leastUnix {
		if r.at, r.clock = unit.Time(ms), Seconds; negative {
			r.at = -r.at
		}
	} else if err := r.readDate(text); err != nil {
		return fmt.Errorf("%w, or seconds, as in -90.5", err)
	}
	return nil
}

// readDate reads a date, or Unix time in seconds or milliseconds.
func (r *row) readDate(text string) (err error) {
	r.clock = Dates
	whole, _, _ := strings.Cut(text, ".")
	switch digits := strings.Trim(whole, "0123456789") == ""; {
	case digits && len(whole) == unixDigits+3:
		text = whole[:unixDigits] + "." + whole[unixDigits:]
	case !digits || len(whole) != unixDigits:
		r.at, err = r.dates.read(text)
		return err
	}
	ms, err := unit.ParseSeconds(text)
	r.at = unit.Time(ms)
	return err
}

func (r *row) readMachines(text string) (err error) {
	if r.probed = !table.IsBlank(text); r.probed {
		r.machines, err = parseMachines(text)
	}
	return err
}

// parseMachines reads how many were to be had. True is one.
func parseMachines(text string) (int64, error) {
	const million = 1_000_000
	if n, err := unit.ParseMillionths(text); err == nil && n%million == 0 {
		return n / million, nil
	}
	switch up, err := unit.ParseBool(text); {
	case err != nil:
		return 0, fmt.Errorf("%.40q is not a count of machines; write 0, 1 or more, or true or false", text)
	case up:
		return 1, nil
	}
	return 0, nil
}

func (r *row) readPrice(text string) (err error) {
	if !table.IsBlank(text) {
		r.price, err = unit.ParsePrice(text)
		r.free = r.price == 0
	}
	return err
}
