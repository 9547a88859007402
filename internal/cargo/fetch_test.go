package cargo

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// submission is a folder that has been sent to a server, and how to fetch into it.
type submission struct {
	Placing
	server *Store
}

func submitted(t *testing.T, files tree) submission {
	dir, server := files.write(t, t.TempDir()), newStore(t)
	sent, _ := push(t, dir, server)
	return submission{Placing{Dir: dir, Sent: sent, Since: must(List(t.Context(), dir, noLimit)).Taken, Suffix: ".job7"}, server}
}

func fetch(t *testing.T, outputs tree, how submission) *Placed {
	t.Helper()
	id, _ := push(t, outputs.write(t, t.TempDir()), how.server)
	return must(connect(t, how.server).Fetch(t.Context(), id, how.Placing, nil))
}

func TestAFetchKeepsWhatTheJobNeverSaw(t *testing.T) {
	how := submitted(t, tree{"keep/r": "precious"})
	check(t, os.Rename(filepath.Join(how.Dir, "keep"), filepath.Join(how.Dir, "out")))
	equal(t, fetch(t, tree{"out/r": "job"}, how).Conflicts, []Conflict{{"out/r", "out/r.job7"}})
}

func TestAFetchKeepsNewerLocalWork(t *testing.T) {
	how := submitted(t, tree{"out/old": "old", "out/edited": "old", "out/mine": "old", "folder/x": "old"})
	tree{"out/edited": "local", "out/made": "local", "out/equal": "job"}.write(t, how.Dir)
	check(t, os.Chtimes(filepath.Join(how.Dir, "out/made"), time.Time{}, time.Unix(1, 0))) // as by mv or cp -p
	outputs := tree{"out/old": "job", "out/edited": "job", "out/made": "job", "out/equal": "job", "out/new/deep": "job", "folder": "job"}

	placed := fetch(t, outputs, how)
	equal(t, *placed, Placed{Written: 5, Size: 15, Same: 1, Conflicts: []Conflict{
		{"folder", "folder.job7"}, {"out/edited", "out/edited.job7"}, {"out/made", "out/made.job7"},
	}})
	want := tree{
		"out/old": "job", "out/mine": "old", "out/equal": "job", "out/new/deep": "job", "folder/x": "old", "folder.job7": "job",
		"out/edited": "local", "out/edited.job7": "job", "out/made": "local", "out/made.job7": "job",
	}
	equal(t, readTree(t, how.Dir), want)

	placed = fetch(t, outputs, how)
	equal(t, [2]int{placed.Written, len(placed.Conflicts)}, [2]int{0, 3})

	how.Force, want["out/edited"], want["out/made"] = true, "job", "job"
	placed = fetch(t, outputs, how)
	equal(t, placed.Conflicts, []Conflict{{"folder", "folder.job7"}})
	equal(t, readTree(t, how.Dir), want)
}

func TestAFetchReplacesWhatAnEarlierOnePutThere(t *testing.T) {
	how := submitted(t, tree{})
	server := how.server
	r := connect(t, server)
	for _, text := range []string{"half", "all of it"} {
		id, _ := push(t, tree{"log": text}.write(t, t.TempDir()), server)
		must(r.Fetch(t.Context(), id, how.Placing, nil))
		equal(t, readTree(t, how.Dir), tree{"log": text})
		how.Earlier = append(how.Earlier, id)
	}
}

func TestAFetchGoesThroughNoLink(t *testing.T) {
	outside := tree{"x": "safe"}.write(t, t.TempDir())
	how := submitted(t, tree{"code/x": "safe"})
	links := tree{"away": "-> " + outside, "near": "-> code", "file": "-> " + filepath.Join(outside, "x")}
	fetch(t, links, how)
	files := tree{"away/x": "job", "near/x": "job", "file": "job"}

	placed := fetch(t, files, how)
	equal(t, placed.Conflicts, []Conflict{{"away", "away.job7"}, {"file", "file.job7"}, {"near", "near.job7"}})
	how.Force = true
	fetch(t, files, how)

	equal(t, readTree(t, outside), tree{"x": "safe"})
	equal(t, readTree(t, how.Dir), tree{
		"code/x": "safe", "away/x": "job", "near/x": "job", "file": "job", "away.job7/x": "job", "near.job7/x": "job", "file.job7": "job",
	})
}

func TestAFetchLeavesTheUsersRepositoryAlone(t *testing.T) {
	dir, f := tree{".git/HEAD": "mine"}.write(t, t.TempDir()), checkOut(t, tree{})
	tree{".git/HEAD": "the task's"}.write(t, f.Path())
	id := must(f.Harvest(t.Context(), []string{"."}))
	must(connect(t, f.store).Fetch(t.Context(), id, Placing{Dir: dir, Force: true, Suffix: ".job7"}, nil))
	equal(t, readTree(t, dir), tree{".git/HEAD": "mine", ".git.job7/HEAD": "the task's"})
}

func TestFetchesIntoOneFolderTakeTurns(t *testing.T) {
	how, outputs := submitted(t, tree{}), manyFiles(100)
	id, _ := push(t, outputs.write(t, t.TempDir()), how.server)
	r := connect(t, how.server)
	var fetches errgroup.Group
	for range 3 {
		fetches.Go(func() error {
			_, err := r.Fetch(t.Context(), id, how.Placing, nil)
			return err
		})
	}
	check(t, fetches.Wait())
	equal(t, readTree(t, how.Dir), outputs)
}
