package cargo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// ignores learns what git ignores, as a scan comes to each folder. It asks git itself, since no library
// agrees with it on tracked files, global excludes and the corners of its patterns.
type ignores struct {
	top     string
	ignored map[string]bool
	asked   map[string]bool // folders for which git has answered
}

func (g *ignores) enter(ctx context.Context, dir string, has []string) error {
	covered := g.asked["."]
	for above := range parents(dir) {
		covered = covered || g.asked[above]
	}
	at := filepath.Join(g.top, dir)
	inRepository := slices.Contains(has, ".git") || dir == "." && belowRepository(at)
	if inRepository && !slices.Contains(has, ".git") {
		// To submit from a folder that is ignored as a whole is to ask for it. Only its own rules then count.
		_, err := git(ctx, at, "check-ignore", "--quiet", ".")
		inRepository = err != nil
	}
	var listing []byte
	var err error
	switch {
	case inRepository:
		listing, err = git(ctx, at, listIgnored...)
	case !covered && slices.Contains(has, ".gitignore"):
		listing, err = listOutsideRepository(ctx, at)
	default:
		return nil
	}
	if err != nil {
		// Not wrapped, so that a missing git is not taken for a folder that has vanished.
		return fmt.Errorf("cannot tell what git ignores in %s: %s", at, err.Error())
	}
	g.asked[dir] = true
	for name := range strings.FieldsFuncSeq(string(listing), func(r rune) bool { return r == 0 }) {
		name = path.Join(dir, name)
		g.ignored[name] = true
		// Git also lists a folder that has only ignored files, before those. A task may need the folder.
		for above := range parents(name) {
			delete(g.ignored, above)
		}
	}
	return nil
}

var listIgnored = []string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"}

func belowRepository(dir string) bool {
	for dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return true
		}
	}
	return false
}

// listOutsideRepository obeys .gitignore files that no repository covers, by lending git an empty one.
func listOutsideRepository(ctx context.Context, dir string) ([]byte, error) {
	empty, err := os.MkdirTemp("", "charter-git-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(empty)
	if _, err := git(ctx, empty, "init", "--quiet", "--bare", "--template="); err != nil {
		return nil, err
	}
	return git(ctx, dir, append([]string{"--git-dir", empty, "--work-tree", "."}, listIgnored...)...)
}

func git(ctx context.Context, dir string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir = dir
	// A git hook has these set for its own repository, which need not be this one.
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	})
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && len(failed.Stderr) > 0 {
		err = errors.New(string(bytes.TrimSpace(failed.Stderr)))
	} else if errors.Is(err, exec.ErrNotFound) {
		err = errors.New("git is not installed; install it, or name a local pool")
	}
	return out, err
}
