package cargo

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
)

// tree is a folder's content by path: "/" for a folder, "-> TARGET" for a link, or else a file's text.
type tree map[string]string

func (files tree) write(t testing.TB, dir string) string {
	t.Helper()
	for name, content := range files {
		name = filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			check(t, os.Symlink(target, name))
		} else if content == "/" {
			check(t, os.MkdirAll(name, 0o755))
		} else {
			check(t, os.WriteFile(name, []byte(content), 0o644))
		}
	}
	return dir
}

// readTree leaves out the folders that have something in them.
func readTree(t testing.TB, dir string) tree {
	t.Helper()
	files := tree{}
	check(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == dir {
			return err
		}
		relative := name[len(dir)+1:]
		delete(files, filepath.Dir(relative))
		if entry.IsDir() {
			files[relative] = "/"
		} else if target, err := os.Readlink(name); err == nil {
			files[relative] = "-> " + target
		} else {
			files[relative] = string(must(os.ReadFile(name)))
		}
		return nil
	}))
	return files
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8), byte(size >> 20)}).Read(data)
	return "#" + string(data[1:])
}

func manyFiles(n int) tree {
	files := tree{}
	for i := range n {
		files[fmt.Sprintf("d%d/f%d", i/200, i)] = fmt.Sprintf("%1000d", i)
	}
	return files
}

func newStore(t testing.TB) *Store { return must(Open(t.TempDir())) }

// connect returns a Remote of a store. Each stream is given to tamper, if there is one, at the store's end.
func connect(t testing.TB, s *Store, tamper ...func(net.Conn) io.ReadWriter) *Remote {
	var serving sync.WaitGroup
	r := NewRemote(func(context.Context) (io.ReadWriteCloser, error) {
		near, far := net.Pipe()
		var stream io.ReadWriter = far
		for _, wrap := range tamper {
			stream = wrap(far)
		}
		serving.Go(func() {
			_ = s.Serve(stream)
			far.Close()
		})
		return near, nil
	})
	t.Cleanup(func() { r.Close(); serving.Wait() })
	return r
}

var noLimit = Choice{Limit: math.MaxInt64}

func snapshotOf(t testing.TB, dir string) *Snapshot {
	return must(must(List(t.Context(), dir, noLimit)).Snapshot(t.Context()))
}

// push sends a folder to a store, and returns its ID and how many bytes that took.
func push(t testing.TB, dir string, to *Store) (id ID, sent int64) {
	t.Helper()
	s := snapshotOf(t, dir)
	check(t, connect(t, to).Push(t.Context(), s, s.ID, func(done, _ int64) { sent = done }))
	return s.ID, sent
}

// checkOut returns a work folder, in a store of its own, that holds some files.
func checkOut(t testing.TB, files tree) *Folder {
	t.Helper()
	store := newStore(t)
	id, _ := push(t, files.write(t, t.TempDir()), store)
	return checkOutID(t, store, id)
}

func checkOutID(t testing.TB, store *Store, id ID) *Folder {
	t.Helper()
	f := must(store.OpenFolder(t.TempDir(), "first boot"))
	t.Cleanup(func() { check(t, f.Remove()) })
	check(t, f.Checkout(t.Context(), id))
	return f
}

func paths(m Manifest) (names []string) {
	for _, e := range m {
		names = append(names, e.Path+map[Kind]string{Dir: "/", Link: "@", Gone: " gone"}[e.Kind])
	}
	return names
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %.2000s\nwant %.2000s", fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want))
	}
}

func failsWith(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got the error %v, want one with %q", err, part)
	}
}
