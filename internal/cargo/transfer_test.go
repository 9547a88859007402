package cargo

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
)

func TestAFolderArrivesAsItWas(t *testing.T) {
	files := tree{
		"a b/it's \"quoted\"": "1", "-rf": "2", "数据/результат": "3", "new\nline": "4", `$(x) * [a] \`: "5", "a b.c": "6",
		"empty": "", "empty folder": "/", "link": "-> -rf", "dangling": "-> /no/where", "loop": "-> loop",
		"run.sh": "7", "locked/in": "8", "large": noise(2*maxBlob + 1), "just large": noise(largeFile),
	}
	if runtime.GOOS == "linux" {
		files["caf\xe9/\xff"] = "not UTF-8"
	}
	dir := files.write(t, t.TempDir())
	modes := map[string]fs.FileMode{"run.sh": 0o773, "-rf": 0o400, "locked": 0o555}
	for name, mode := range modes {
		check(t, os.Chmod(filepath.Join(dir, name), mode))
	}
	defer func() { check(t, removeAll(dir)) }()

	server, host := newStore(t), newStore(t)
	id, _ := push(t, dir, server)
	check(t, connect(t, host).Push(t.Context(), server, id, nil))
	work := checkOutID(t, host, id).Path()

	equal(t, readTree(t, work), files)
	for name, mode := range modes {
		equal(t, must(os.Stat(filepath.Join(work, name))).Mode().Perm(), mode)
	}
	equal(t, snapshotOf(t, work).ID, id) // times too
}

func TestOnlyWhatIsLackingIsSent(t *testing.T) {
	files, store := manyFiles(4000), newStore(t)
	files["large"] = noise(2 * maxBlob)
	dir := files.write(t, t.TempDir())
	push(t, dir, store)

	_, sent := push(t, dir, store)
	equal(t, sent, 0)

	tree{"d3/f700": "edited", "d0/added": "new"}.write(t, dir)
	if _, sent = push(t, dir, store); sent > 2<<20 {
		t.Fatalf("two small changes sent %d bytes", sent)
	}
}

// faulty passes so many bytes to the store, and then fails.
type faulty struct {
	net.Conn
	left *atomic.Int64
}

func (f faulty) Read(p []byte) (int, error) {
	n, err := f.Conn.Read(p)
	if f.left.Add(-int64(n)) < 0 {
		f.Close()
		return 0, net.ErrClosed
	}
	return n, err
}

func TestABrokenTransferGoesOnWithinAFile(t *testing.T) {
	const size = 4 * maxBlob
	files, store := tree{"large": noise(size)}, newStore(t)
	dir := files.write(t, t.TempDir())
	s, left := snapshotOf(t, dir), new(atomic.Int64)
	left.Store(size * 7 / 8)

	t.Run("broken", func(t *testing.T) { // its end waits for the store
		err := connect(t, store, func(c net.Conn) io.ReadWriter { return faulty{c, left} }).Push(t.Context(), s, s.ID, nil)
		if _, ok := errors.AsType[*LinkError](err); !ok {
			t.Fatalf("got %v, want a broken link", err)
		}
	})
	if _, err := store.Whole(s.ID); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("part of a folder passes for all of it: %v", err)
	}
	equal(t, len(must(os.ReadDir(store.path(tempDir)))), 0)

	if _, sent := push(t, dir, store); sent > size/4 {
		t.Fatalf("%d of %d bytes were sent again", sent, size)
	}
	equal(t, readTree(t, checkOutID(t, store, s.ID).Path()), files)
}

func TestACancelledTransferEnds(t *testing.T) {
	s := snapshotOf(t, tree{"large": noise(3 * maxBlob)}.write(t, t.TempDir()))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	equal(t, connect(t, newStore(t)).Push(ctx, s, s.ID, func(int64, int64) { cancel() }), context.Canceled)
}

func TestAFileThatChangesBeforeItIsSent(t *testing.T) {
	files, store := tree{"small": "one", "log": noise(largeFile)}, newStore(t)
	dir, r := files.write(t, t.TempDir()), connect(t, store)
	s := snapshotOf(t, dir)

	tree{"log": "other"}.write(t, dir)
	err := r.Push(t.Context(), s, s.ID, nil)
	failsWith(t, err, `"log": it changed`)
	equal(t, errors.Is(err, ErrChanged), true)

	tree{"small": "two", "log": files["log"] + "and more"}.write(t, dir)
	check(t, r.Push(t.Context(), s, s.ID, nil))
	equal(t, readTree(t, checkOutID(t, store, s.ID).Path()), files)
}

func TestADamagedBlobIsRefusedAndCanBeSentAgain(t *testing.T) {
	dir, server, host := tree{"a": "text"}.write(t, t.TempDir()), newStore(t), newStore(t)
	id, _ := push(t, dir, server)
	check(t, os.WriteFile(server.blobPath(must(server.Manifest(id)).blobs()[0]), []byte("rot!"), 0o600))

	failsWith(t, connect(t, server).Pull(t.Context(), host, id, nil), "checksum")
	failsWith(t, connect(t, host).Push(t.Context(), server, id, nil), "checksum")

	push(t, dir, server)
	check(t, connect(t, server).Pull(t.Context(), host, id, nil))
	equal(t, readTree(t, checkOutID(t, host, id).Path()), tree{"a": "text"})
}

// jam keeps a store from taking anything, as a full disk does.
func jam(t *testing.T, s *Store) { check(t, os.Remove(s.path(tempDir))) }

func TestAStoreThatFailsSaysWhy(t *testing.T) {
	store, s := newStore(t), snapshotOf(t, tree{"large": noise(3 * maxBlob)}.write(t, t.TempDir()))
	jam(t, store)
	err := connect(t, store).Push(t.Context(), s, s.ID, nil)
	if _, ok := errors.AsType[*RefusedError](err); !ok {
		t.Fatalf("got %v, want the store's refusal", err)
	}
	failsWith(t, err, store.path(tempDir))
}

func TestASweepKeepsWhatIsHeldAndWhatWasUsedLast(t *testing.T) {
	store, ids := newStore(t), map[string]ID{}
	for i, name := range []string{"held", "kept", "old", "recent"} {
		ids[name], _ = push(t, tree{name: noise(100_000 + i)}.write(t, t.TempDir()), store)
		used := time.Now().Add(time.Duration(i-10) * time.Hour)
		for _, id := range append(must(store.Manifest(ids[name])).blobs(), ids[name]) {
			check(t, os.Chtimes(store.blobPath(id), used, used))
		}
	}
	check(t, store.Hold("job", ids["held"]))
	check(t, store.Hold("job", ID{1})) // it has yet to arrive
	leaves := func(cache Cache, blobs int) {
		t.Helper()
		check(t, store.Sweep(cache))
		equal(t, len(must(os.ReadDir(store.path(blobsDir)))), blobs)
	}
	keep := []ID{ids["kept"]}
	leaves(Cache{Grace: 11 * time.Hour}, 8)
	leaves(Cache{Keep: keep, Size: 100_003 + must(store.size(ids["recent"]))}, 6)
	must(store.Manifest(ids["recent"]))
	leaves(Cache{Keep: keep, Size: 150_000, Age: time.Hour}, 4)
	must(store.Whole(ids["held"]))
	must(store.Whole(ids["kept"]))
	check(t, store.Release("job"))
	leaves(Cache{}, 0)
}

func TestAHoldSurvivesHalfAnAddition(t *testing.T) {
	store := newStore(t)
	check(t, store.Hold("job", ID{1}))
	check(t, os.Truncate(store.path(holdsDir, "job"), 40))
	check(t, store.Hold("job", ID{2}))
	equal(t, must(store.Held("job")), []ID{{1}, {2}})
	check(t, store.HoldOnly("job", ID{3}))
	equal(t, must(store.Held("job")), []ID{{3}})
	failsWith(t, store.Hold("../job", ID{1}), "cannot name")
}
