package site

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"charter/internal/format/table"
	"charter/internal/format/textfile"
	"charter/internal/job"
	"charter/internal/unit"
)

// listing is a row of a catalog. A figure that is blank, or not above zero, is zero.
type listing struct {
	name         string
	key, region  string         // the name and the region in lower case
	size         unit.Resources // without GPUs
	gpuType      string
	gpus         int64 // in millionths, since some machines have a part of one
	arch         string
	archGuessed  bool // from its name
	burstable    *bool
	hourly, spot unit.Money
	line         int
}

const million = 1_000_000

// catalogSchema has the columns of SkyPilot's catalogs.
var catalogSchema = table.Schema[listing]{Open: true, Columns: []table.Column[listing]{
	{Name: "InstanceType", Required: true, Read: func(l *listing, text string) error { l.name = text; return checkLabel(text) }},
	{Name: "vCPUs", Required: true, Read: func(l *listing, text string) error {
		n, err := parseFigure(text, unit.ParseMillionths)
		l.size.CPUs = unit.CPUs(n) * unit.CPU / million
		return err
	}},
	{Name: "MemoryGiB", Required: true, Read: func(l *listing, text string) error {
		n, err := parseFigure(text, unit.ParseMillionths)
		l.size.Memory = unit.Bytes(n) * (unit.GiB / unit.MiB) / million * unit.MiB
		return err
	}},
	{Name: "Price", Required: true, Read: func(l *listing, text string) (err error) {
		l.hourly, err = parseFigure(text, unit.ParsePrice)
		return err
	}},
	{Name: "SpotPrice", Read: func(l *listing, text string) (err error) {
		l.spot, err = parseFigure(text, unit.ParsePrice)
		return err
	}},
	{Name: "AcceleratorName", Read: func(l *listing, text string) error {
		if !table.IsBlank(text) {
			l.gpuType = text
		}
		return checkLabel(text)
	}},
	{Name: "AcceleratorCount", Read: func(l *listing, text string) (err error) {
		l.gpus, err = parseFigure(text, unit.ParseMillionths)
		return err
	}},
	{Name: "Region", Read: func(l *listing, text string) error { l.region = strings.ToLower(text); return checkLabel(text) }},
	{Name: "Arch", Read: (*listing).readArch},
	{Name: "Burstable", Read: func(l *listing, text string) error {
		burstable, err := unit.ParseBool(text)
		l.burstable = &burstable
		return err
	}},
	{Name: "Generation", Spills: true, Read: checkGeneration},
}}

func readCatalog(catalog *source) ([]listing, error) {
	file, err := catalogSchema.Parse(catalog.path, catalog.text)
	if err != nil {
		return nil, err
	}
	rows := make([]listing, 0, textfile.RowsHint(catalog.text))
	err = file.Each(func(line int, l *listing) error {
		l.line, l.key = line, strings.ToLower(l.name)
		rows = append(rows, *l)
		return nil
	})
	return rows, err
}

func parseFigure[T ~int64](text string, parse func(string) (T, error)) (T, error) {
	if table.IsBlank(text) {
		return 0, nil
	}
	if before, after, negative := strings.Cut(text, "-"); negative && (before == "" || before == "$") {
		_, err := parse(after)
		return 0, err
	}
	return parse(text)
}

func checkLabel(text string) error {
	if len(text) > job.MaxNameBytes || strings.ContainsFunc(text, unicode.IsControl) {
		return fmt.Errorf("%.40q cannot be a name; give up to %d bytes on one line", text, job.MaxNameBytes)
	}
	return nil
}

func (l *listing) readArch(text string) error {
	switch arch, err := job.ParseArch(text); {
	case table.IsBlank(text):
	case err == nil && arch != job.AnyArch:
		l.arch = arch
	case strings.EqualFold(text, "i386"): // AWS names it first for the types that run both 32-bit and 64-bit code
		l.arch = job.AMD64
	default:
		l.arch = foreignArch
	}
	return nil
}

var generations = regexp.MustCompile(`^(?i)(V\d,*)+$`)

// checkGeneration lets Azure's V1,V2 go without quotes. Any other comma there means that cells have shifted.
func checkGeneration(_ *listing, text string) error {
	if strings.Contains(strings.TrimRight(text, ","), ",") && !generations.MatchString(text) {
		return fmt.Errorf("%.40q is more than one cell; quote a cell that holds the separator", text)
	}
	return nil
}

// complete takes from the type's name what the row leaves out.
func (l *listing) complete() {
	if l.arch == "" {
		l.arch, l.archGuessed = archOf(l.key), true
	}
	if l.burstable == nil {
		l.burstable = new(burstableName.MatchString(l.key))
	}
}

// flaw says why nothing can be rented by this row, or returns "".
func (l *listing) flaw() string {
	switch {
	case l.key == "total" || l.key == "grand total":
		return "a spreadsheet's sums"
	case l.hourly == 0:
		return "the price is blank, zero or negative"
	case l.name == "" || l.size.CPUs == 0:
		return "no type or no CPUs, as for an accelerator alone"
	case l.size.Memory <= 0:
		return "no memory beyond the system's share"
	case l.arch == foreignArch:
		return "not a Linux machine on amd64 or arm64"
	case l.gpuType == "" && l.gpus > 0:
		return "GPUs of no named type"
	case l.gpus > unit.MaxGPUs*million:
		return "more GPUs than a machine can have"
	case l.gpuType != "" && l.gpus < million:
		return "less than a whole GPU"
	case l.gpuType == "" && gpusPricedApart.MatchString(l.key):
		return "the price lacks the GPUs that come with the type"
	}
	return ""
}

// merge makes l safe for both rows of a type, since the cloud may choose the zone.
// If they are not of one kind, it returns the column that differs.
func (l *listing) merge(o *listing) (differing string) {
	switch {
	case !strings.EqualFold(l.gpuType, o.gpuType):
		return "AcceleratorName"
	case l.gpus != o.gpus:
		return "AcceleratorCount"
	case l.arch != "" && o.arch != "" && l.arch != o.arch:
		return "Arch"
	}
	l.hourly, l.spot = max(l.hourly, o.hourly), max(l.spot, o.spot)
	l.size, l.arch = l.size.Min(o.size), cmp.Or(l.arch, o.arch)
	if *o.burstable {
		l.burstable = o.burstable
	}
	return ""
}
