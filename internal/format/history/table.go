package history

import (
	"errors"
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
	{Name: "type", Also: []string{"InstanceType", "instance_type"}, Read: func(r *row, text string) error { r.machine = text; return nil }},
	{Name: "zone", Also: []string{"AvailabilityZone", "availability_zone"}, Read: func(r *row, text string) error { r.zone = text; return nil }},
	{Name: "product", Also: []string{"ProductDescription", "product_description"}, Read: func(r *row, text string) error { r.product = text; return nil }},
	{Name: "available", Also: []string{"availability"}, Read: (*row).readMachines},
	{Name: "price", Also: []string{"SpotPrice", "spot_price"}, Read: (*row).readPrice},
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

// unixDigits is how many digits the Unix times of this century have. No simulation lasts so many seconds.
const unixDigits = 10

// readTime reads seconds from the start of a simulation, or a date.
func (r *row) readTime(text string) error {
	magnitude, negative := strings.CutPrefix(text, "-")
	if whole, _, _ := strings.Cut(magnitude, "."); len(whole) >= unixDigits || strings.ContainsAny(magnitude, " /:") || strings.Count(magnitude, ".") > 1 {
		return r.readDate(text)
	}
	ms, err := unit.ParseSeconds(magnitude)
	if err != nil && r.readDate(text) == nil {
		return nil
	} else if err != nil {
		return fmt.Errorf(`%.40q is not a time; write seconds, as in -90.5, or a date, as in "2023-02-15 22:08"`, text)
	}
	if r.at, r.clock = unit.Time(ms), Seconds; negative {
		r.at = -r.at
	}
	return nil
}

// readDate reads a date, or Unix time in seconds or milliseconds.
func (r *row) readDate(text string) (err error) {
	r.clock = Dates
	whole, _, _ := strings.Cut(text, ".")
	switch {
	case strings.Trim(whole, "0123456789") != "" || strings.Count(text, ".") > 1:
		r.at, err = r.dates.read(text)
		return err
	case len(whole) == unixDigits+3:
		text = whole[:unixDigits] + "." + whole[unixDigits:]
	case len(whole) != unixDigits:
		return fmt.Errorf(`%.40q is not a date; write one as in "2023-02-15 22:08", or name the column time if it holds seconds`, text)
	}
	ms, err := unit.ParseSeconds(text)
	r.at = unit.Time(ms)
	return err
}

func (r *row) readMachines(text string) error {
	if table.IsBlank(text) {
		return nil
	}
	r.probed = true
	n, err := unit.ParseMillionths(text)
	if r.machines = n; err == nil && n%1e6 == 0 {
		return nil
	}
	up, err := unit.ParseBool(text)
	if err != nil {
		return fmt.Errorf("%.40q is not a count of machines; write 0, 1 or more, or true or false", text)
	}
	if up {
		r.machines = 1
	}
	return nil
}

func (r *row) readPrice(text string) (err error) {
	if !table.IsBlank(text) {
		r.price, err = unit.ParsePrice(text)
		r.free = r.price == 0
	}
	return err
}

var errFree = errors.New("the price is zero, but no machine is free")
