package cargo

import (
	"errors"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// withGit keeps the user's own settings away from git.
func withGit(t *testing.T) (run func(dir string, args ...string)) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	t.Setenv("HOME", tree{".config/git/ignore": "*.swp"}.write(t, t.TempDir()))
	t.Setenv("XDG_CONFIG_HOME", "")
	return func(dir string, args ...string) { must(git(t.Context(), dir, args...)) }
}

func listed(t *testing.T, dir string, choice Choice) []string {
	choice.Limit = noLimit.Limit
	return paths(must(List(t.Context(), dir, choice)).Manifest)
}

func TestWhatGitIgnoresStays(t *testing.T) {
	git := withGit(t)
	dir := tree{
		".gitignore": "*.log\n!keep.log\nbuild/\n.env\n", ".env": "secret", "a.swp": "", "keep.log": "", "tracked.log": "",
		"build/x/.gitignore": "*.o", "build/x/a.o": "", "build/x/a.c": "", "logs/a.log": "",
		"src/.env": "secret", "src/a.c": "", "inner/.gitignore": "own", "inner/own": "", "inner/b": "",
	}.write(t, t.TempDir())
	equal(t, listed(t, dir, Choice{}), []string{".gitignore", "inner/", "inner/.gitignore", "inner/b", "keep.log", "logs/", "src/", "src/a.c"})

	git(dir, "init")
	git(dir, "add", "--force", "tracked.log")
	git(filepath.Join(dir, "inner"), "init")
	equal(t, listed(t, dir, Choice{}), []string{".gitignore", "inner/", "inner/.gitignore", "inner/b", "keep.log", "logs/", "src/", "src/a.c", "tracked.log"})
	equal(t, listed(t, filepath.Join(dir, "src"), Choice{}), []string{"a.c"})
	equal(t, listed(t, filepath.Join(dir, "logs"), Choice{}), nil)
	equal(t, listed(t, filepath.Join(dir, "build/x"), Choice{}), []string{".gitignore", "a.c"})

	t.Setenv("PATH", t.TempDir())
	_, err := List(t.Context(), dir, noLimit)
	failsWith(t, err, "git is not installed")
}

func TestInputsGoAlongAndOutputsHaveTheirFolders(t *testing.T) {
	withGit(t)
	elsewhere := tree{"set": "1", "inner": "-> set"}.write(t, t.TempDir())
	dir := tree{".gitignore": "*", "data": "-> " + elsewhere, "in/a.fa": "", "in/b.txt": "", "out/old": "", "old.txt": ""}.write(t, t.TempDir())
	check(t, syscall.Mkfifo(filepath.Join(elsewhere, "pipe"), 0o600))

	equal(t, listed(t, dir, Choice{Inputs: []string{"data", "in/*.fa"}, Outputs: []string{"out", "old.txt", "new"}}),
		[]string{"data/", "data/inner@", "data/set", "in/", "in/a.fa", "out/"})
	_, err := List(t.Context(), dir, Choice{Inputs: []string{"in", "in/*.csv"}})
	equal[error](t, err, &NoInputError{"in/*.csv"})
}

func TestTheLimitNamesTheLargestFiles(t *testing.T) {
	dir := tree{"small": "1", "a/big": "12345", "middle": "123", "input": "123456789"}.write(t, t.TempDir())
	must(List(t.Context(), dir, Choice{Inputs: []string{"input"}, Limit: 9}))
	_, err := List(t.Context(), dir, Choice{Inputs: []string{"input"}, Limit: 8})
	large, ok := errors.AsType[*TooLargeError](err)
	equal(t, ok, true)
	equal(t, paths(large.Largest), []string{"a/big", "middle", "small"})
}

func TestWhatLeadsToASharedFolderGoesAsALink(t *testing.T) {
	withGit(t)
	nfs := tree{"set/a.fa": "big", "one": "big", "results/old": ""}.write(t, t.TempDir())
	dir := tree{".gitignore": "*", "data": "-> " + nfs + "/set", "file": "-> " + nfs + "/one", "out": "-> " + nfs + "/results", "mount/x": "big"}.write(t, t.TempDir())
	choice := Choice{Inputs: []string{"data/*.fa", "file", "mount"}, Outputs: []string{"out"}, Shared: []string{nfs, dir + "/mount"}}
	store, snapshot := newStore(t), must(must(List(t.Context(), dir, choice)).Snapshot(t.Context()))
	check(t, connect(t, store).Push(t.Context(), snapshot, snapshot.ID, nil))
	equal(t, readTree(t, checkOutID(t, store, snapshot.ID).Path()),
		tree{"data": "-> " + nfs + "/set", "file": "-> " + nfs + "/one", "mount": "-> " + dir + "/mount", "out": "/"})

	choice.Inputs = []string{"data/typo"}
	_, err := List(t.Context(), dir, choice)
	equal[error](t, err, &NoInputError{"data/typo"})
}
