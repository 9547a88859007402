package cargo

import (
	"context"
	"crypto/sha256"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// A bundle ends after a file whose name says so. Its bounds thus stay put when other files come, go or change,
// and an edit costs one bundle.
const (
	maxBlob        = 8 << 20
	largeFile      = 256 << 10 // from this size, a file has blobs of its own
	filesPerBundle = 256       // on average
	maxBundle      = 2 << 20
)

// recipe says how to make a blob from files.
type recipe struct {
	size   int64
	pieces []piece
	copy   []byte // the blob, if it is kept
}

type piece struct {
	file *Entry
	part int   // which of the file's
	from int64 // where in the file
}

// cut gives each file its parts, which name no blobs yet, and returns the recipes for those.
func cut(m Manifest) []*recipe {
	var recipes []*recipe
	add := func(r *recipe, e *Entry, from, size int64) {
		if r.size == 0 {
			recipes = append(recipes, r)
		}
		r.pieces = append(r.pieces, piece{e, len(e.parts), from})
		e.parts = append(e.parts, part{offset: r.size, size: size})
		r.size += size
	}
	bundle := &recipe{}
	for i := range m {
		switch e := &m[i]; {
		case e.Size >= largeFile:
			for from := int64(0); from < e.Size; from += maxBlob {
				add(&recipe{}, e, from, min(maxBlob, e.Size-from))
			}
		case e.Size > 0:
			add(bundle, e, 0, e.Size)
			if bundle.size >= maxBundle || crc32.ChecksumIEEE([]byte(e.Path))%filesPerBundle == 0 {
				bundle = &recipe{}
			}
		}
	}
	return recipes
}

var blobBuffers = sync.Pool{New: func() any { return new([maxBlob]byte) }}

// read makes the blob in a buffer. It returns the files that have shrunk or vanished, whose parts are zeros.
func (r *recipe) read(top string, buffer *[maxBlob]byte) (blob []byte, lost []string, err error) {
	for _, p := range r.pieces {
		place := &p.file.parts[p.part]
		into := buffer[place.offset:][:place.size]
		if err := readAt(filepath.Join(top, p.file.Path), into, p.from); err != nil {
			if unlessVanished(err) != nil && !errors.Is(err, io.EOF) {
				return nil, nil, err
			}
			clear(into)
			lost = append(lost, p.file.Path)
		}
	}
	return buffer[:r.size], lost, nil
}

func readAt(name string, into []byte, from int64) error {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may have become a pipe
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.ReadAt(into, from)
	return err
}

// name returns the ID of the recipe's blob, and puts it in the files' parts.
func (r *recipe) name(blob []byte) ID {
	id := ID(sha256.Sum256(blob))
	for _, p := range r.pieces {
		p.file.parts[p.part].blob = id
	}
	return id
}

// maxWorkers keeps a large host's processors for its tasks.
const maxWorkers = 8

func inParallel[T any](ctx context.Context, items []T, do func(T) error) error {
	workers, working := errgroup.WithContext(ctx)
	workers.SetLimit(min(maxWorkers, runtime.GOMAXPROCS(0)))
	for _, item := range items {
		if working.Err() != nil {
			break
		}
		workers.Go(func() error { return do(item) })
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
