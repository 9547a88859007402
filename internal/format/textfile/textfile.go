// Package textfile reads data files however they were saved, and counts the lines that a reader passes over.
package textfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxBytes bounds a file once it is unpacked.
const maxBytes = 1 << 30

// Read returns the text of the file at path, which may be gzipped, in UTF-16 or a pipe.
func Read(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := readText(file)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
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
		return "", fmt.Errorf("more than %d GiB of text; split the file", maxBytes>>30)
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

// RowsHint returns how many rows a reader should make room for. It is bounded, since a long
// file may turn out to hold none.
func RowsHint(text string) int { return min(strings.Count(text, "\n")+1, 1<<20) }
