package cargo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Listing is what a snapshot of a folder would hold. No file has been read for it.
type Listing struct {
	Manifest Manifest
	Taken    time.Time // whatever was changed before then is in it
	top      string
}

// Choice says what to take of a folder, besides all that git does not ignore.
type Choice struct {
	Inputs  []string               // paths or patterns to take whole, even through a link
	Outputs []string               // paths or patterns whose folders are to be there for tasks to write in, even if ignored
	Skip    func(path string) bool // what to leave out unless it is an input; may be nil
	Shared  []string               // folders that the far side has too: what leads into one goes as a link, unless tasks are to write outputs there
	Limit   int64                  // the most bytes to take, not counting inputs
}

// TooLargeError says that a folder is over its limit.
type TooLargeError struct {
	Size    int64
	Largest []Entry // a few, from the largest down
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("the folder holds %d bytes, which is over the limit", e.Size)
}

// NoInputError says that an input names nothing.
type NoInputError struct{ Input string }

func (e *NoInputError) Error() string { return fmt.Sprintf("there is no %q", e.Input) }

// List finds what is to be taken of a folder.
func List(ctx context.Context, dir string, choice Choice) (*Listing, error) {
	top, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	l := &Listing{top: top, Taken: time.Now()}
	time.Sleep(shortestTick) // from here on, a write leaves a time of change that is not before Taken
	refer := choice.referToShared(top)
	inputs := &scan{top: top, throughLinks: true, refer: refer, found: map[string]stamp{}}
	for _, input := range choice.Inputs {
		if err := inputs.addInput(ctx, input); err != nil {
			return nil, err
		}
	}
	git := ignores{top, map[string]bool{}, map[string]bool{}}
	named := selectPaths(choice.Inputs)
	rest := &scan{
		top: top, refer: refer, found: map[string]stamp{},
		enter: func(dir string, has []string) error { return git.enter(ctx, dir, has) },
		skip: func(name string) bool {
			return named.at(name).all() || git.ignored[name] || choice.skips(name)
		},
	}
	if err := rest.walk(ctx, ".", selectPaths([]string{"."})); err != nil {
		return nil, err
	}
	outputs := &scan{top: top, throughLinks: true, shallow: true, found: map[string]stamp{}}
	if err := outputs.walk(ctx, ".", selectPaths(choice.Outputs)); err != nil {
		return nil, err
	}
	for name, found := range outputs.found {
		if found.Kind == Dir {
			rest.found[name] = found
		}
	}
	maps.Copy(rest.found, inputs.found)
	if l.Manifest, err = rest.manifest(func(string, stamp) bool { return true }); err != nil {
		return nil, err
	}
	return l, checkLimit(l.Manifest, inputs.found, choice.Limit)
}

func (c Choice) skips(name string) bool {
	return path.Base(name) == ".git" || strings.HasPrefix(path.Base(name), fetchPrefix) || c.Skip != nil && c.Skip(name)
}

func (c Choice) referToShared(top string) func(name string) string {
	outputs := selectPaths(c.Outputs)
	return func(name string) string {
		if harvested := len(outputs.at(name)) > 0 && !outputs.all(); harvested {
			return ""
		}
		return sharedName(filepath.Join(top, name), c.Shared)
	}
}

func (s *scan) addInput(ctx context.Context, input string) error {
	one, selected := *s, selectPaths([]string{input})
	one.found = map[string]stamp{}
	if err := one.walk(ctx, ".", selected); err != nil {
		return err
	}
	maps.Copy(s.found, one.found)
	for name := range one.found {
		if selected.at(name).all() {
			return nil
		}
	}
	if matches, _ := fs.Glob(os.DirFS(s.top), path.Clean(input)); selected.all() || len(matches) > 0 && s.hasLinkAbove(matches[0]) {
		return nil
	}
	return &NoInputError{input}
}

// TakeChanges stores what has changed under the Outputs of a folder since a time, less what is to be skipped. It
// is [Folder.Glean] for tasks that have worked in the user's own.
func (s *Store) TakeChanges(ctx context.Context, dir string, choice Choice, since time.Time) (Manifest, error) {
	selected := selectPaths(choice.Outputs)
	changed := func(_ string, now stamp) bool { return now.Kind != Dir && now.changedSince(since.Add(-shortestTick)) }
	look := &scan{top: dir, throughLinks: true, found: map[string]stamp{}, skip: choice.skips}
	look.follow = func(link string) bool { return look.carriesTarget(link, selected, changed) }
	if err := look.walk(ctx, ".", selected); err != nil {
		return nil, err
	}
	m, err := look.manifest(changed)
	if err != nil {
		return nil, err
	}
	in := s.newIntake()
	snapshot, _, err := takeSnapshot(ctx, dir, m, func(id ID, blob []byte) error {
		_, err := in.keep(id, blob)
		return err
	})
	if err = errors.Join(err, in.commit()); err != nil {
		return nil, err
	}
	return snapshot.manifest, nil
}

func checkLimit(m Manifest, exempt map[string]stamp, limit int64) error {
	counted := slices.DeleteFunc(slices.Clone(m), func(e Entry) bool {
		_, named := exempt[e.Path]
		return named || e.Size == 0
	})
	_, size := counted.Total()
	if size <= limit {
		return nil
	}
	slices.SortStableFunc(counted, func(a, b Entry) int { return cmp.Compare(b.Size, a.Size) })
	return &TooLargeError{size, counted[:min(len(counted), 5)]}
}
