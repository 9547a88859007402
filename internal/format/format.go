// Package format reads a workload file in whichever format it has. Each format is a package below this one.
package format

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"charter/internal/format/lwf"
	"charter/internal/format/swf"
	"charter/internal/format/workloadcsv"
	"charter/internal/spelling"
	"charter/internal/workload"
)

// maxBytes bounds a workload once it is unpacked.
const maxBytes = 1 << 30

type format struct {
	name       string
	recognizes func(text string) bool
	read       func(name, text string) (*workload.Workload, error)
}

// formats are tried in this order, so the strictest test comes first.
var formats = []format{
	{"lwf", lwf.Recognizes, lwf.Read},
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
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := readText(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for i, f := range formats {
		if i == named || named < 0 && f.recognizes(text) {
			return f.read(path, text)
		}
	}
	return nil, fmt.Errorf("%s: not a known kind of workload; expected CSV with a header such as id,submit,duration, "+
		"SWF with 18 numbers a line, or Haizea's <lease-workload>; --format names one of them", path)
}

// readText unpacks and decodes a file, and returns its text with a line feed ending each line.
func readText(file io.Reader) (string, error) {
	buffered := bufio.NewReaderSize(file, 64<<10)
	source := io.Reader(buffered)
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return "", explainReadError(err)
		}
		source = unpacked
	}
	decoded := transform.NewReader(source, unicode.BOMOverride(transform.Nop))
	content, err := io.ReadAll(io.LimitReader(decoded, maxBytes+1))
	if err != nil {
		return "", explainReadError(err)
	}
	switch text := string(content); {
	case len(text) > maxBytes:
		return "", fmt.Errorf("more than %d GiB of text; split the workload", maxBytes>>30)
	case strings.Contains(text, "\x00"):
		return "", errors.New("the file is not text; unpack it, or save it as CSV in UTF-8")
	case strings.TrimSpace(text) == "":
		return "", errors.New("the file is empty")
	case !strings.Contains(text, "\n"):
		return strings.ReplaceAll(text, "\r", "\n"), nil
	default:
		return text, nil
	}
}

// explainReadError blames gzip for every error that does not come from the file system.
func explainReadError(err error) error {
	if system, ok := errors.AsType[*os.PathError](err); ok {
		return system.Err
	}
	return fmt.Errorf("the gzip data is damaged or cut short (%w); fetch the file again", err)
}
