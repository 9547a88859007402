package site

import (
	"fmt"
	"strings"

	"charter/internal/format/yamlfile"
	"charter/internal/price"
	"charter/internal/unit"
)

// shortestMonth is the one in which an hour of a disk costs most.
const shortestMonth = 28 * unit.Day

// overheads is what a rented machine costs beyond its catalog's price, and what it lacks of its catalog's size.
type overheads struct {
	unit, minimum unit.Duration
	refund        bool
	disk          unit.Bytes
	diskPrice     unit.Money // of a GiB for a month
	addressPrice  unit.Money // an hour
	system        share      // of memory
}

// share is a fixed amount and a part of the whole, together.
type share struct {
	fixed    unit.Bytes
	perMille int
}

// defaultOverheads are those of Linux on EC2, with a disk at twice its price in us-east-1 to allow for dearer regions.
func defaultOverheads(opts Options) overheads {
	o := overheads{unit: unit.Millisecond, disk: 30 * unit.GiB}
	if !opts.Simulated {
		o.unit, o.minimum = unit.Second, unit.Minute
		o.diskPrice, o.addressPrice = unit.Dollar*16/100, unit.Dollar*5/1000
		// The hypervisor and the kernel keep a part that grows with the machine; services and the runner, one that does not.
		o.system = share{512 * unit.MiB, 75}
	}
	return o
}

func (o *overheads) readBilling(setting yamlfile.Entry) (err error) {
	switch setting.Key {
	case "unit":
		if o.unit, err = yamlfile.Parse(setting, unit.ParseDuration); err == nil && o.unit == 0 {
			err = setting.Errorf("time cannot be charged in units of nothing; write 1s, 1m or 1h")
		}
	case "minimum":
		o.minimum, err = yamlfile.Parse(setting, unit.ParseDuration)
	case "refund_reclaimed":
		o.refund, err = setting.Bool()
	default:
		err = setting.Unknown("unit", "minimum", "refund_reclaimed")
	}
	return err
}

func (o *overheads) readDisk(setting yamlfile.Entry) (err error) {
	switch setting.Key {
	case "size":
		o.disk, err = yamlfile.Parse(setting, unit.ParseBytes)
	case "price":
		o.diskPrice, err = yamlfile.Parse(setting, unit.ParsePrice)
	default:
		err = setting.Unknown("size", "price")
	}
	return err
}

func (o *overheads) readAddress(setting yamlfile.Entry) (err error) {
	if setting.Key != "price" {
		return setting.Unknown("price")
	}
	o.addressPrice, err = yamlfile.Parse(setting, unit.ParsePrice)
	return err
}

// parseShare reads 1GiB, 10% or 512MiB + 7.5%.
func parseShare(text string) (s share, err error) {
	size, part, both := strings.Cut(text, "+")
	switch {
	case both:
		if s.fixed, err = unit.ParseBytes(size); err == nil {
			s.perMille, err = unit.ParsePerMille(part)
		}
	case strings.Contains(text, "%"):
		s.perMille, err = unit.ParsePerMille(text)
	default:
		s.fixed, err = unit.ParseBytes(text)
	}
	if err != nil {
		err = fmt.Errorf("%w; a share is a size, a percentage, or both, as in 512MiB + 7.5%%", err)
	}
	return s, err
}

// leaves returns what remains of memory, in whole MiB.
func (s share) leaves(memory unit.Bytes) unit.Bytes {
	return (memory*unit.Bytes(1000-s.perMille)/1000 - s.fixed) / unit.MiB * unit.MiB
}

// tariff returns how a machine is charged, given its catalog's price.
func (o *overheads) tariff(hourly unit.Money) price.Tariff {
	return price.Tariff{Hourly: hourly + o.extras(), Unit: o.unit, Minimum: o.minimum}
}

// extras returns what a machine's disk and address cost an hour.
func (o *overheads) extras() unit.Money {
	monthly := unit.MulDivUp(int64(o.diskPrice), int64(o.disk), int64(unit.GiB))
	disk := unit.Money(unit.MulDivUp(monthly, int64(unit.Hour), int64(shortestMonth)))
	return disk + o.addressPrice
}
