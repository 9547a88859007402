package server

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"charter/internal/format/yamlfile"
	"charter/internal/home"
	"charter/internal/policy"
	"charter/internal/probe"
	"charter/internal/runner"
	"charter/internal/site"
	"charter/internal/unit"
)

// LoadSite reads the site as a server with this Home and SitePath would. It also returns the path of the
// site's file, which is empty if there is none and the site is this machine alone.
func LoadSite(dir home.Dir, path string) (*site.Site, string, error) {
	file := findSiteFile(dir, path)
	s, err := file.load()
	return s, file.path, err
}

// siteFile is a site file as it was at one moment.
type siteFile struct {
	home home.Dir
	path string // empty if there is none
	text string
	err  error
}

func findSiteFile(dir home.Dir, path string) siteFile {
	if path == "" {
		// Lstat, since a link that leads nowhere is an error and not the lack of a site.
		if _, err := os.Lstat(dir.Site()); errors.Is(err, fs.ErrNotExist) {
			return siteFile{}
		}
		path = dir.Site()
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return siteFile{err: err}
	}
	text, err := yamlfile.ReadFile(path)
	return siteFile{dir, path, string(text), err}
}

func (f siteFile) differs(other siteFile) bool { return f.path != other.path || f.text != other.text }

// stamp returns a text that changes when any of some files does.
func stamp(paths []string) (text string) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			text += fmt.Sprintln(path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return text
}

func (f siteFile) load() (*site.Site, error) { return f.parse(probe.Sizes(f.home)) }

func (f siteFile) parse(probeHosts func(*site.Pool, []string) (unit.Resources, string)) (*site.Site, error) {
	options := site.Options{
		CheckPolicy: policy.Check,
		ProbeHosts:  probeHosts,
		Probe: func() (unit.Resources, string) {
			machine := runner.Probe()
			return machine.Size, machine.GPUType
		},
	}
	switch {
	case f.err != nil:
		return nil, f.err
	case f.path == "":
		return site.Local(options), nil
	}
	return site.Parse(f.path, []byte(f.text), options)
}
