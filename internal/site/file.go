package site

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"charter/internal/format/yamlfile"
	"charter/internal/unit"
)

// leastStart covers a write to disk and a fork. A slot that passes before its task starts is lost.
const leastStart = 500 * unit.Millisecond

// Load reads the site file at path. If there is none, the error is fs.ErrNotExist.
func Load(path string, opts Options) (*Site, error) {
	text, err := yamlfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text, opts)
}

// Parse reads the text of a site file; each error begins with name and a line. Paths in it are
// relative to the folder of name.
// A file without the key pools has the pool of Local.
func Parse(name string, text []byte, opts Options) (*Site, error) {
	entries, err := yamlfile.ReadMapping(name, text)
	if err != nil {
		return nil, err
	}
	if opts.Probe != nil {
		opts.Probe = sync.OnceValues(opts.Probe)
	}
	opts.base = filepath.Dir(name)
	s := withDefaults(opts)
	for _, entry := range entries {
		if err := s.read(entry, opts); err != nil {
			return nil, err
		}
	}
	if len(s.Pools)+len(s.Clouds) == 0 {
		s.addLocalPool(opts)
	}
	return s, nil
}

func (s *Site) read(entry yamlfile.Entry, opts Options) (err error) {
	switch entry.Key {
	case "pools":
		err = s.readPools(entry, opts)
	case "start":
		s.Start, err = yamlfile.Parse(entry, opts.parseStart)
	case "grace":
		s.Grace, err = yamlfile.Parse(entry, unit.ParseDuration)
	case "stop":
		s.Stop, err = yamlfile.Parse(entry, unit.ParseDuration)
	case "save":
		s.Save, err = yamlfile.Parse(entry, unit.ParseDuration)
	case "restore":
		s.Restore, err = yamlfile.Parse(entry, unit.ParseDuration)
	case "save_rate":
		s.SaveRate, err = yamlfile.Parse(entry, unit.ParseRate)
	case "bandwidth":
		s.Bandwidth, err = yamlfile.Parse(entry, opts.parseBandwidth)
	case "trust_checkpoints":
		s.Trust, err = entry.Bool()
	case "patience":
		s.Patience, err = yamlfile.Parse(entry, unit.ParseDuration)
	case "margin":
		s.Margin, err = yamlfile.Parse(entry, parseMargin)
	case "policy":
		s.Policy, err = readPolicy(entry, opts.CheckPolicy)
	default:
		err = entry.Unknown("pools", "start", "grace", "stop", "save", "restore", "save_rate", "bandwidth", "trust_checkpoints",
			"patience", "margin", "policy")
	}
	return err
}

func (o Options) parseStart(text string) (unit.Duration, error) {
	start, err := unit.ParseDuration(text)
	if err == nil && start < leastStart && !o.Simulated {
		err = fmt.Errorf("a real task cannot be relied on to start in %v; give %v or more", start, leastStart)
	}
	return start, err
}

func (o Options) parseBandwidth(text string) (unit.Rate, error) {
	if !o.Simulated {
		return 0, errors.New("this version can only simulate moving images and saved memory; remove it to run jobs")
	}
	return unit.ParseRate(text)
}

func parseMargin(text string) (margin Margin, err error) {
	if strings.Contains(text, "%") {
		margin.PerMille, err = unit.ParsePerMille(text)
	} else if margin.Fixed, err = unit.ParseDuration(text); err != nil {
		err = fmt.Errorf("%w, or a percentage such as 5%%", err)
	}
	return margin, err
}

func readPolicy(entry yamlfile.Entry, check func(slot, name string) error) (map[string]string, error) {
	slots, err := entry.Mapping()
	if err != nil {
		return nil, err
	}
	policy := make(map[string]string, len(slots))
	for _, slot := range slots {
		if policy[slot.Key], err = slot.Scalar(); err != nil {
			return nil, err
		}
		if check == nil {
			continue
		}
		if err := check(slot.Key, slot.Text); err != nil {
			return nil, slot.Errorf("%w", err)
		}
	}
	return policy, nil
}
