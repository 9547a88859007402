package cargo

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// stamp tells versions of a file apart without reading them. No program can set a file's time of change.
type stamp struct {
	Kind                    Kind
	Mode                    fs.FileMode
	Size, Modified, Changed int64
}

func stampOf(info fs.FileInfo) stamp {
	s := stamp{Mode: info.Mode().Perm()}
	switch {
	case info.IsDir():
		s.Kind = Dir
	case info.Mode()&fs.ModeSymlink != 0:
		s = stamp{Kind: Link, Changed: changeTime(info)}
	case info.Mode().IsRegular():
		s.Size, s.Modified, s.Changed = info.Size(), info.ModTime().UnixNano(), changeTime(info)
	default:
		s.Kind = Gone
	}
	return s
}

const shortestTick = 10 * time.Millisecond

// clockTick is how much later than its time of change a file may have been written. File systems take their
// time from a clock that ticks at least every 10 ms, and a few keep only seconds.
func clockTick(changed int64) time.Duration {
	if changed%int64(time.Second) == 0 {
		return time.Second + shortestTick
	}
	return shortestTick
}

// changedSince allows for a file system that keeps only seconds.
func (s stamp) changedSince(t time.Time) bool {
	return !time.Unix(0, s.Changed).Add(clockTick(s.Changed) - shortestTick).Before(t)
}

// settle waits until a write could no longer leave a file with the time of change that it has.
func settle(changed int64) {
	tick := clockTick(changed)
	time.Sleep(min(tick, time.Until(time.Unix(0, changed).Add(tick))))
}

// scan lists what is selected in a folder, going through links on the way to it. It takes a folder that is
// being changed as it finds it.
type scan struct {
	top          string
	throughLinks bool                                 // go through a link that is itself named, too
	shallow      bool                                 // list nothing beneath what is named
	skip         func(name string) bool               // may be nil
	enter        func(dir string, has []string) error // is told of each folder before its entries; may be nil
	found        map[string]stamp
	denied       map[string]bool // what may not be read, and is passed over; if nil, that is an error

	follow func(link string) bool   // picks the links to take for what they lead to, and has the rest made portable; may be nil
	refer  func(name string) string // gives the target of a link that is to stand for a name, or ""; may be nil
}

func (s *scan) walk(ctx context.Context, dir string, selected selection) error {
	if s.shallow && selected.all() {
		return nil
	}
	names, err := s.read(dir, selected)
	if err == nil && s.enter != nil {
		err = s.enter(dir, names)
	}
	if err != nil {
		return unlessVanished(err)
	}
	for _, base := range names {
		name, beneath := path.Join(dir, base), selected.within(base)
		if len(beneath) == 0 || s.skip != nil && s.skip(name) {
			continue
		}
		info, err := os.Lstat(filepath.Join(s.top, name))
		linked := err == nil && stampOf(info).Kind == Link &&
			(!beneath.all() || s.throughLinks && !selected.all() || s.follow != nil && s.follow(name))
		if linked {
			info, err = os.Stat(filepath.Join(s.top, name))
		}
		switch {
		case err != nil:
			err = unlessVanished(err)
		case (linked || info.IsDir()) && s.reference(name) != "":
			s.found[name] = stamp{Kind: Link}
		case info.IsDir():
			s.found[name] = stampOf(info)
			err = s.walk(ctx, name, beneath)
		case beneath.all() && stampOf(info).Kind != Gone:
			s.found[name] = stampOf(info)
		}
		if err != nil && !s.passesOver(name, err) {
			return err
		}
	}
	return ctx.Err()
}

func (s *scan) reference(name string) string {
	if s.refer == nil {
		return ""
	}
	return s.refer(name)
}

func (s *scan) target(name string, link stamp) (string, error) {
	if link.Changed == 0 { // it is not on the disk
		return s.reference(name), nil
	}
	target, err := os.Readlink(filepath.Join(s.top, name))
	if err == nil && s.follow != nil {
		target = s.portable(name, target)
	}
	return target, err
}

// passesOver notes a name that may not be read, if the scan is to go on without such.
func (s *scan) passesOver(name string, err error) bool {
	if s.denied == nil || !errors.Is(err, fs.ErrPermission) {
		return false
	}
	s.denied[name] = true
	delete(s.found, name)
	return true
}

// hides reports whether a name is, or is beneath, one that was passed over.
func (s *scan) hides(name string) bool {
	for name != "." && !s.denied[name] {
		name = path.Dir(name)
	}
	return s.denied[name]
}

func (s *scan) read(dir string, selected selection) ([]string, error) {
	if names, known := selected.names(); known {
		return names, nil
	}
	file, err := os.OpenFile(filepath.Join(s.top, dir), os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(0)
}

// manifest lists those found that pass a test, as yet without their content.
func (s *scan) manifest(wanted func(name string, now stamp) bool) (Manifest, error) {
	listed := map[string]bool{}
	for name, now := range s.found {
		if wanted(name, now) && !s.unreadable(name, now) {
			for ; name != "." && !listed[name]; name = path.Dir(name) {
				listed[name] = true
			}
		}
	}
	m := make(Manifest, 0, len(listed))
	for name := range listed {
		now := s.found[name]
		e := Entry{Path: name, Kind: now.Kind, Mode: now.Mode, Modified: now.Modified, Size: now.Size}
		if e.Kind == Link {
			var err error
			if e.Target, err = s.target(name, now); unlessVanished(err) != nil {
				return nil, err
			} else if err != nil {
				continue
			}
		}
		m = append(m, e)
	}
	m.sort()
	return m, nil
}

func (s *scan) unreadable(name string, now stamp) bool {
	return s.denied != nil && now.Kind == File && s.passesOver(name, unix.Access(filepath.Join(s.top, name), unix.R_OK))
}

// unlessVanished drops the error of a file that was removed or replaced after it had been seen.
func unlessVanished(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		switch errno {
		case syscall.ENOTDIR, syscall.EISDIR, syscall.EINVAL, syscall.ELOOP:
			return nil
		}
	}
	return unlessMissing(err)
}
