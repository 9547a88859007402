package cargo

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
)

// A manifest is written as the magic line, its blobs' IDs, and its entries. Numbers are varints, and a text
// or a list has its length before it. JSON would not do: a name need not be UTF-8.
const (
	magic       = "charter manifest 1\n"
	maxManifest = 512 << 20 // some millions of files
	maxPath     = 4096
)

// ID returns the name that m has in a store.
func (m Manifest) ID() ID {
	id, _ := m.seal()
	return id
}

// seal returns the bytes of m, and their ID.
func (m Manifest) seal() (ID, []byte) {
	out := []byte(magic)
	number := func(n int64) { out = binary.AppendVarint(out, n) }
	text := func(s string) { number(int64(len(s))); out = append(out, s...) }

	blobs := m.blobs()
	index := make(map[ID]int64, len(blobs))
	number(int64(len(blobs)))
	for i, id := range blobs {
		index[id] = int64(i)
		out = append(out, id[:]...)
	}
	number(int64(len(m)))
	for i := range m {
		e := &m[i]
		text(e.Path)
		number(int64(e.Kind))
		number(int64(e.Mode))
		number(e.Modified)
		number(e.origin)
		text(e.Target)
		number(int64(len(e.parts)))
		for _, p := range e.parts {
			number(index[p.blob])
			number(p.offset)
			number(p.size)
		}
	}
	return sha256.Sum256(out), out
}

var errMalformed = errors.New("the manifest is malformed, or of another version of charter")

func decode(data []byte) (Manifest, error) {
	rest, ok := bytes.CutPrefix(data, []byte(magic))
	d := decoder{rest: rest, bad: !ok}
	blobs := make([]ID, d.upTo(len(d.rest)/len(ID{})))
	for i := range blobs {
		copy(blobs[i][:], d.bytes(len(ID{})))
	}
	var m Manifest
	for n := d.upTo(len(d.rest)); n > 0 && !d.bad; n-- {
		m = append(m, d.entry(blobs))
	}
	if d.bad || len(d.rest) > 0 {
		return nil, errMalformed
	}
	return m, m.check()
}

// decoder gives zeros once it has met a fault.
type decoder struct {
	rest []byte
	bad  bool
}

func (d *decoder) entry(blobs []ID) Entry {
	e := Entry{Path: d.text(), Kind: Kind(d.upTo(int(Gone))), Mode: fs.FileMode(d.upTo(int(fs.ModePerm))), Modified: d.number(), origin: d.number(), Target: d.text()}
	for range d.upTo(len(d.rest)) {
		blob, offset, size := d.upTo(len(blobs)-1), d.upTo(maxBlob), d.upTo(maxBlob)
		if d.bad {
			break
		}
		e.parts = append(e.parts, part{blobs[blob], int64(offset), int64(size)})
		e.Size += int64(size)
	}
	return e
}

func (d *decoder) number() int64 {
	n, length := binary.Varint(d.rest)
	if d.bad = d.bad || length <= 0; d.bad {
		return 0
	}
	d.rest = d.rest[length:]
	return n
}

func (d *decoder) upTo(most int) int {
	n := d.number()
	if d.bad = d.bad || n < 0 || n > int64(most); d.bad {
		return 0
	}
	return int(n)
}

func (d *decoder) bytes(n int) (taken []byte) {
	if d.bad = d.bad || n > len(d.rest); !d.bad {
		taken, d.rest = d.rest[:n], d.rest[n:]
	}
	return taken
}

func (d *decoder) text() string { return string(d.bytes(d.upTo(maxPath))) }

// check makes sure that each entry has a place of its own, inside the folder and not beyond a link.
func (m Manifest) check() error {
	dirs := map[string]bool{".": true}
	for i := range m {
		e := &m[i]
		switch {
		case !filepath.IsLocal(e.Path) || path.Clean(e.Path) != e.Path || e.Path == "." || strings.Contains(e.Path, "\x00"):
			return fmt.Errorf("the manifest names %q, which is not a path inside its folder", e.Path)
		case i > 0 && m[i-1].Path >= e.Path:
			return fmt.Errorf("the manifest names %q twice, or out of order", e.Path)
		case e.Kind != Gone && !dirs[path.Dir(e.Path)]:
			return fmt.Errorf("the manifest names %q, but no folder above it", e.Path)
		case e.Kind == Dir:
			dirs[e.Path] = true
		}
	}
	return nil
}
