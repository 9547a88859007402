package cargo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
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
	inputs := &scan{top: top, throughLinks: true, found: map[string]stamp{}}
	for _, input := range choice.Inputs {
		if err := inputs.addInput(ctx, input); err != nil {
			return nil, err
		}
	}
	git := ignores{top, map[string]bool{}, map[string]bool{}}
	named := selectPaths(choice.Inputs)
	rest := &scan{
		top: top, found: map[string]stamp{},
		enter: func(dir string, has []string) error { return git.enter(ctx, dir, has) },
		skip: func(name string) bool {
			return named.at(name).all() || git.skip(name) ||
				strings.HasPrefix(path.Base(name), fetchPrefix) || choice.Skip != nil && choice.Skip(name)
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
	if selected.all() {
		return nil
	}
	return &NoInputError{input}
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
