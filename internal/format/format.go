// Package format reads a workload file in whichever format it has. Each format is a package below this one.
package format

import (
	"fmt"
	"slices"
	"strings"

	"charter/internal/format/lwf"
	"charter/internal/format/swf"
	"charter/internal/format/textfile"
	"charter/internal/format/wfformat"
	"charter/internal/format/workloadcsv"
	"charter/internal/spelling"
	"charter/internal/workload"
)

type format struct {
	name       string
	recognizes func(text string) bool
	read       func(name, text string) (*workload.Workload, error)
}

// formats are tried in this order, so the strictest test comes first.
var formats = []format{
	{"lwf", lwf.Recognizes, lwf.Read},
	{"wfformat", wfformat.Recognizes, wfformat.Read},
	{"swf", swf.Recognizes, swf.Read},
	{"csv", workloadcsv.Recognizes, workloadcsv.Read},
}

// Names returns the names that ReadWorkload takes.
func Names() []string {
	names := make([]string, len(formats))
	for i, f := range formats {
		names[i] = f.name
	}
	return names
}

// ReadWorkload reads the file at path, which may be gzipped or a pipe.
// If formatName is empty, the first lines decide the format; the file's name never does.
func ReadWorkload(path, formatName string) (*workload.Workload, error) {
	named := slices.IndexFunc(formats, func(f format) bool { return strings.EqualFold(f.name, formatName) })
	if named < 0 && formatName != "" {
		return nil, fmt.Errorf("unknown format %q; %s", formatName, spelling.Hint(formatName, Names()))
	}
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	for i, f := range formats {
		if i == named || named < 0 && f.recognizes(text) {
			return f.read(path, text)
		}
	}
	return nil, fmt.Errorf("%s: not a known kind of workload; expected CSV with a header such as id,submit,duration, "+
		"SWF with 18 numbers a line, WfFormat JSON, or Haizea's <lease-workload>; --format names one of them", path)
}
