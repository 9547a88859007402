package cargo

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// deliver takes a harvest to a hold in another store, and returns what it held.
func deliver(t *testing.T, f *Folder, server *Store, named ...string) []string {
	t.Helper()
	id := must(f.Harvest(t.Context(), named))
	if id.IsZero() {
		return nil
	}
	check(t, connect(t, f.store).Pull(t.Context(), server, id, nil))
	check(t, server.Hold("outputs", id))
	check(t, f.Delivered(id))
	return paths(must(server.Manifest(id)))
}

func delivered(t *testing.T, server *Store) tree {
	return readTree(t, checkOutID(t, server, must(server.Save(must(server.Merged("outputs"))))).Path())
}

func reopen(f *Folder, boot string) *Folder { return must(f.store.OpenFolder(f.dir, boot)) }

func TestTasksCannotReachTheStoreThroughTheirFiles(t *testing.T) {
	files := tree{"small": "text", "large": noise(maxBlob)}
	f := checkOut(t, files)
	tree{"small": "spoilt", "large": "spoilt"}.write(t, f.Path())
	equal(t, readTree(t, checkOutID(t, f.store, f.ledger.Base).Path()), files)
}

func TestAHarvestTakesWhatHasChanged(t *testing.T) {
	f, server := checkOut(t, tree{"code": "1", "out/old": "1", "out/edited": "1"}), newStore(t)
	blobs := len(must(os.ReadDir(f.store.path(blobsDir))))
	equal(t, deliver(t, f, server, "out", "missing/x"), nil)

	tree{"out/edited": "2", "out/a.tmp": "half", "out/none": "/", "out/link": "-> old", "unnamed": "x"}.write(t, f.Path())
	equal(t, must(f.Harvest(t.Context(), []string{"out"})).IsZero(), false) // and it is lost on the way
	equal(t, deliver(t, f, server, "out"), []string{"out/", "out/a.tmp", "out/edited", "out/link@", "out/none/"})

	f = reopen(f, f.boot)
	equal(t, deliver(t, f, server, "out"), nil)
	check(t, os.Rename(filepath.Join(f.Path(), "out/a.tmp"), filepath.Join(f.Path(), "out/a")))
	equal(t, deliver(t, f, server, "out"), []string{"out/", "out/a", "out/a.tmp gone"})

	equal(t, delivered(t, server), tree{"out/edited": "2", "out/a": "half", "out/none": "/", "out/link": "-> old"})
	equal(t, len(must(os.ReadDir(f.store.path(blobsDir)))), blobs)
}

func TestAChangeThatKeepsSizeAndTimeIsHarvested(t *testing.T) {
	f, server := checkOut(t, tree{}), newStore(t)
	for i := range 10 {
		files := tree{"out": fmt.Sprint(i)}
		check(t, os.Chtimes(filepath.Join(files.write(t, f.Path()), "out"), time.Time{}, time.Unix(1, 0)))
		deliver(t, f, server, "out")
		equal(t, delivered(t, server), files)
	}
}

func TestHarvestsWhileTasksWrite(t *testing.T) {
	f, server, want := checkOut(t, tree{"out": "/"}), newStore(t), tree{}
	var tasks sync.WaitGroup
	ended := make(chan struct{})
	tasks.Go(func() {
		defer close(ended)
		for i := range 2000 {
			name := fmt.Sprint("out/", i%50)
			want[name] = fmt.Sprintf("%*d", i%7*1000, i)
			path := filepath.Join(f.Path(), name)
			if os.WriteFile(path+".tmp", []byte(want[name]), 0o600) != nil || os.Rename(path+".tmp", path) != nil {
				t.Error("the task cannot write")
			}
		}
	})
	defer tasks.Wait()
	for last := false; !last; deliver(t, f, server, "out") {
		select {
		case <-ended:
			last = true
		default:
		}
	}
	equal(t, delivered(t, server), want)
}

func TestOutputsLeaveAHostWhoseStoreHasNoRoom(t *testing.T) {
	f, server := checkOut(t, tree{}), newStore(t)
	files := tree{"out/small": "1", "out/large": noise(maxBlob + 1)}
	files.write(t, f.Path())
	jam(t, f.store)
	deliver(t, f, server, "out")
	equal(t, delivered(t, server), files)
	equal(t, deliver(t, f, server, "out"), nil)
}

func TestACheckoutIsMendedAfterAReboot(t *testing.T) {
	f := checkOut(t, tree{"torn": "input", "d/lost": "input", "edited": "input"})
	id := f.ledger.Base
	tree{"torn": "", "edited": "work", "made": "work"}.write(t, f.Path())
	check(t, os.RemoveAll(filepath.Join(f.Path(), "d")))
	// A crash loses a file's content without a new time of change.
	torn := stampOf(must(os.Stat(filepath.Join(f.Path(), "torn"))))
	torn.Size = 5
	check(t, f.ledger.add(page{Boot: f.boot, Base: id, Known: map[string]version{"torn": {Stamp: torn}}}))
	equal(t, reopen(f, f.boot).Has(id), true)

	f = reopen(f, "second boot")
	equal(t, f.Has(id), false)
	equal(t, deliver(t, f, newStore(t), "."), []string{"edited", "made"})
	check(t, f.Checkout(t.Context(), id))
	equal(t, readTree(t, f.Path()), tree{"torn": "input", "d/lost": "input", "edited": "work", "made": "work"})
}

func TestACheckpointMovesToAnotherHost(t *testing.T) {
	files := tree{"code": "1", "state/step": "0"}
	from, to := checkOut(t, files), checkOut(t, files)
	tree{"state/step": "7", "state/deep/weights": "w"}.write(t, from.Path())
	deliver(t, from, newStore(t), "state")

	id := capture(t, from, ".")
	equal(t, paths(must(from.store.Manifest(id))), []string{"state/", "state/deep/", "state/deep/weights", "state/step"})
	check(t, connect(t, to.store).Push(t.Context(), from.store, id, nil))
	outside := t.TempDir()
	tree{"state/deep": "-> " + outside, "another task's": "x"}.write(t, to.Path())
	check(t, to.Overlay(t.Context(), id))

	equal(t, readTree(t, to.Path()), tree{"code": "1", "state/step": "7", "state/deep/weights": "w", "another task's": "x"})
	equal(t, readTree(t, outside), tree{})
	equal(t, deliver(t, to, newStore(t), "state"), nil)
	equal(t, Join(must(to.store.Manifest(capture(t, to, "state")))), Join(must(from.store.Manifest(id))))
}

func TestOneHostsCleaningLeavesAnothersOutput(t *testing.T) {
	files, server := tree{"out/1": "old", "out/2": "old"}, newStore(t)
	for _, name := range []string{"out/1", "out/2"} {
		f := checkOut(t, files)
		check(t, os.RemoveAll(filepath.Join(f.Path(), "out")))
		tree{name: "new"}.write(t, f.Path())
		deliver(t, f, server, "out")
	}
	equal(t, delivered(t, server), tree{"out/1": "new", "out/2": "new"})
}

func TestACheckpointCarriesRemovals(t *testing.T) {
	files := tree{"todo/1": "", "todo/2": "", "todo/3": ""}
	from := checkOut(t, files)
	for _, done := range []string{"todo/1", "todo/2"} {
		check(t, os.Remove(filepath.Join(from.Path(), done)))
		check(t, from.store.HoldOnly("save", capture(t, from, ".")))
		id, to := must(from.store.Save(must(from.store.Merged("save")))), checkOut(t, files)
		check(t, connect(t, to.store).Push(t.Context(), from.store, id, nil))
		check(t, to.Overlay(t.Context(), id))
		from = to
	}
	equal(t, readTree(t, from.Path()), tree{"todo/3": ""})
}

func TestWhatTwoHostsWriteToOnePathIsKept(t *testing.T) {
	a, b, server := checkOut(t, tree{}), checkOut(t, tree{}), newStore(t)
	for i, f := range []*Folder{a, b, a, b} {
		tree{"log": fmt.Sprint(i), "same": "same"}.write(t, f.Path())
		deliver(t, reopen(f, f.boot), server, ".")
	}
	all := must(server.Merged("outputs")).With(must(server.Rivals(t.Context(), "outputs")))
	equal(t, readTree(t, checkOutID(t, server, must(server.Save(all))).Path()), tree{"log": "3", "log.other1": "2", "same": "same"})
}

func TestAnOutputThatIsALinkIsFollowed(t *testing.T) {
	f, server := checkOut(t, tree{}), newStore(t)
	tree{"scratch/r": "1", "out": "-> scratch"}.write(t, f.Path())
	deliver(t, f, server, "out")
	equal(t, delivered(t, server), tree{"out/r": "1"})
}

func capture(t *testing.T, f *Folder, paths ...string) ID {
	t.Helper()
	id, rewritten, err := f.Capture(t.Context(), paths)
	check(t, err)
	equal(t, rewritten, nil)
	return id
}

func TestOneRanksChangesHoldAgainstTheCopiesOfAnother(t *testing.T) {
	first := checkOut(t, tree{})
	tree{"old": "1", "a": "1", "b": "1", "still": "1"}.write(t, first.Path())
	given, store := capture(t, first, "."), first.store
	var captures []Manifest
	for _, name := range []string{"a", "b"} {
		f := checkOutID(t, store, must(store.Save(nil)))
		check(t, f.Overlay(t.Context(), given))
		if (tree{name: "2"}).write(t, f.Path()); name == "a" {
			check(t, os.Remove(filepath.Join(f.Path(), "old")))
			check(t, os.Chtimes(filepath.Join(f.Path(), name), time.Time{}, time.Unix(1, 0)))
		}
		captures = append(captures, must(store.Manifest(capture(t, f, "."))))
	}
	equal(t, readTree(t, checkOutID(t, store, must(store.Save(Join(captures...)))).Path()), tree{"a": "2", "b": "2", "still": "1"})
}

func TestAFileThatGrowsIsWholeAndOneThatIsRewrittenIsNot(t *testing.T) {
	f := checkOut(t, tree{})
	tree{"log": "one"}.write(t, f.Path())
	taken := must(f.store.Manifest(capture(t, f, "."))).find("log")
	for text, whole := range map[string]bool{"one, two": true, "two, one": false, "on": false} {
		tree{"log": text}.write(t, f.Path())
		equal(t, f.stillBegins(t.Context(), "log", stamp{}, taken), whole)
	}
}

func TestALinkAmongOutputsBringsWhatWouldBeLeftBehind(t *testing.T) {
	f, server := checkOut(t, tree{"data/in": "input", "runs/.keep": ""}), newStore(t)
	tree{
		"runs/7/model": "made", "runs/7/loop": "-> ../../out", "runs/7/self": "-> .", "out/own": "own",
		"out/best": "-> ../runs/7/model", "out/run": "-> ../runs/7", "out/absolute": "-> " + filepath.Join(f.Path(), "out/own"),
		"out/input": "-> ../data", "out/up": "-> ..", "out/system": "-> /bin/sh", "out/broken": "-> none",
	}.write(t, f.Path())
	deliver(t, f, server, "out")
	equal(t, delivered(t, server), tree{
		"out/own": "own", "out/best": "made", "out/run/model": "made", "out/run/loop": "-> ..", "out/run/self": "-> .", "out/absolute": "-> own",
		"out/input": "-> ../data", "out/up": "-> ..", "out/system": "-> /bin/sh", "out/broken": "-> none",
	})
	equal(t, deliver(t, f, server, "out"), nil)
}

func TestACheckpointRemovesNothingThroughALink(t *testing.T) {
	f := checkOut(t, tree{})
	files := tree{"a/r": "1", "out": "-> a"}
	files.write(t, f.Path())
	deliver(t, f, newStore(t), "out")
	check(t, f.Overlay(t.Context(), capture(t, f, ".", "out")))
	equal(t, readTree(t, f.Path()), files)
}

func TestAFolderThatLosesToAFileIsKept(t *testing.T) {
	server := newStore(t)
	for _, files := range []tree{{"x/deep/a": "1"}, {"x/b": "2"}, {"x": "file"}} {
		f := checkOut(t, tree{})
		files.write(t, f.Path())
		deliver(t, f, server, ".")
	}
	all := must(server.Merged("outputs")).With(must(server.Rivals(t.Context(), "outputs")))
	equal(t, readTree(t, checkOutID(t, server, must(server.Save(all))).Path()), tree{"x": "file", "x.other1/deep/a": "1", "x.other1/b": "2"})
}
