package cargo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// batchSize is how many entries of one folder a worker writes at a go.
const batchSize = 256

// unpack writes a manifest into an empty folder, and returns the stamps of its entries. Files are copies, so
// nothing done to them reaches the store. They are not synced.
func (s *Store) unpack(ctx context.Context, root *os.Root, m Manifest) ([]stamp, error) {
	stamps := make([]stamp, len(m))
	var batches [][]int
	filling := map[string]int{} // for each folder, its last batch
	for i := range m {
		switch e := &m[i]; {
		case e.Kind == Dir:
			if err := root.Mkdir(e.Path, 0o700); err != nil {
				return nil, err
			}
			stamps[i] = stamp{Kind: Dir, Mode: e.Mode}
		case e.Size >= maxBlob:
			batches = append(batches, []int{i})
		case e.Kind != Gone:
			last, found := filling[path.Dir(e.Path)]
			if !found || len(batches[last]) == batchSize {
				last, batches = len(batches), append(batches, nil)
				filling[path.Dir(e.Path)] = last
			}
			batches[last] = append(batches[last], i)
		}
	}
	err := inParallel(ctx, batches, func(batch []int) error {
		dir, err := root.OpenRoot(path.Dir(m[batch[0]].Path))
		if err != nil {
			return err
		}
		defer dir.Close()
		content := reader{store: s}
		defer content.close()
		for _, i := range batch {
			if stamps[i], err = create(ctx, dir, &m[i], &content); err != nil {
				return fmt.Errorf("cannot write %q: %w", m[i].Path, err)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return stamps, setDirModes(root, m)
}

// setDirModes comes last and goes upwards, since a mode may forbid writing or passing.
func setDirModes(root *os.Root, m Manifest) error {
	for _, e := range slices.Backward(m) {
		if e.Kind == Dir {
			if err := root.Chmod(e.Path, e.Mode); err != nil {
				return err
			}
		}
	}
	return nil
}

// create makes a file or a link in the folder just above it.
func create(ctx context.Context, dir *os.Root, e *Entry, content *reader) (stamp, error) {
	name := path.Base(e.Path)
	if e.Kind == Link {
		if err := dir.Symlink(e.Target, name); err != nil {
			return stamp{}, err
		}
		return stampAt(dir, name)
	}
	// O_NONBLOCK means nothing to a file, but without it package os spends four calls to set and clear it.
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, e.Mode)
	if err != nil {
		return stamp{}, err
	}
	if err := errors.Join(content.copy(ctx, file, e), file.Close()); err != nil {
		return stamp{}, err
	}
	if err := dir.Chtimes(name, time.Time{}, time.Unix(0, e.Modified)); err != nil {
		return stamp{}, err
	}
	if made, err := stampAt(dir, name); err != nil || made.Mode == e.Mode {
		return made, err
	}
	if err := dir.Chmod(name, e.Mode); err != nil { // the umask took some of it
		return stamp{}, err
	}
	return stampAt(dir, name)
}

// stampAt returns the stamp of what is at a path, which is of kind Gone if nothing is.
func stampAt(root *os.Root, name string) (stamp, error) {
	info, err := root.Lstat(name)
	if err != nil {
		return stamp{Kind: Gone}, unlessVanished(err)
	}
	return stampOf(info), nil
}

// unpackAside writes files and links into an empty folder, named by their positions, to be moved into place.
func (s *Store) unpackAside(ctx context.Context, root *os.Root, dir string, entries []Entry) error {
	if err := errors.Join(root.RemoveAll(dir), root.Mkdir(dir, 0o700)); err != nil {
		return err
	}
	numbered := slices.Clone(entries)
	for i := range numbered {
		numbered[i].Path = aside(dir, i)
	}
	_, err := s.unpack(ctx, root, numbered)
	return err
}

func aside(dir string, position int) string { return path.Join(dir, strconv.Itoa(position)) }

// reader reads files out of a store. It keeps a blob open, since the next file is likely in it.
type reader struct {
	store  *Store
	id     ID
	blob   *os.File
	buffer []byte
}

func (r *reader) copy(ctx context.Context, to io.Writer, e *Entry) error {
	for _, p := range e.parts {
		if err := errors.Join(ctx.Err(), r.open(p.blob)); err != nil {
			return err
		}
		if err := r.copyPart(to, p); errors.Is(err, io.EOF) {
			return fmt.Errorf("blob %.12s is shorter than the manifest says", p.blob)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) copyPart(to io.Writer, p part) error {
	if p.size < largeFile {
		r.buffer = slices.Grow(r.buffer[:0], int(p.size))[:p.size]
		if _, err := r.blob.ReadAt(r.buffer, p.offset); err != nil {
			return err
		}
		_, err := to.Write(r.buffer)
		return err
	}
	if _, err := r.blob.Seek(p.offset, io.SeekStart); err != nil {
		return err
	}
	_, err := io.CopyN(to, r.blob, p.size) // between files the kernel does it, sharing blocks where it can
	return err
}

func (r *reader) open(id ID) (err error) {
	if r.blob == nil || r.id != id {
		r.close()
		r.id = id
		r.blob, err = os.Open(r.store.blobPath(id))
	}
	return err
}

func (r *reader) close() {
	if r.blob != nil {
		r.blob.Close()
	}
}
