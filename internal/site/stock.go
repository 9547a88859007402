package site

import (
	"maps"
	"path"
	"slices"
	"strings"

	"charter/internal/format/table"
	"charter/internal/format/yamlfile"
	"charter/internal/job"
	"charter/internal/spelling"
)

// choice is the part of a catalog that a pool rents from.
type choice struct {
	region   string
	patterns []string // in lower case; none for every type
	noGPUs   bool
}

// stock gives a cloud its types, from the files that its settings name.
func (s *Site) stock(c *statedCloud, settings []yamlfile.Entry, opts Options) error {
	setting := child(settings, "catalog")
	catalog, err := openSource(setting, opts.base)
	if err != nil {
		return err
	}
	rows, err := readCatalog(catalog)
	if err != nil {
		return err
	}
	if err := c.choice.check(rows, settings); err != nil {
		return err
	}
	if c.Types, err = c.typesIn(rows, catalog); err != nil {
		return err
	}
	if len(c.Types) == 0 {
		return setting.Errorf("%s", strings.Join(append([]string{"no type is left to rent"}, catalog.notes()...), "; "))
	}
	if s.record(catalog); opts.Simulated && c.forgetGuesses() {
		s.Notes = append(s.Notes, catalog.path+": it does not give every type's Arch, so those count as fit for any job; a server would tell arm64 types by their names")
	}

	if setting = child(settings, "speeds"); setting.Key == "" {
		return nil
	}
	speeds, err := openSource(setting, opts.base)
	if err != nil {
		return err
	}
	if err := c.readSpeeds(speeds, rows); err != nil {
		return err
	}
	s.record(speeds)
	return nil
}

// forgetGuesses leaves open the architectures that the catalog does not state, as a simulation runs no program that
// one could fail on. It reports whether any of them looked like arm64.
func (c *statedCloud) forgetGuesses() (arm bool) {
	for _, l := range c.listed {
		if l.archGuessed {
			c.TypeNamed(l.name).Arch, arm = "", arm || l.arch == job.ARM64
		}
	}
	return arm
}

// check refuses a choice that is missing or mistyped.
func (c *choice) check(rows []listing, settings []yamlfile.Entry) error {
	seen := map[string]bool{}
	for i := range rows {
		seen[rows[i].region] = true
	}
	delete(seen, "")
	switch regions := slices.Sorted(maps.Keys(seen)); {
	case c.region == "" && len(regions) > 1:
		return child(settings, "catalog").Errorf("it has several regions; give the pool a region, one of %s", strings.Join(regions, ", "))
	case c.region != "" && len(regions) > 0 && !seen[strings.ToLower(c.region)]:
		return child(settings, "region").Errorf("the catalog has no region %.40q; %s", c.region, spelling.Hint(c.region, regions))
	}
	for i, pattern := range c.patterns {
		if !slices.ContainsFunc(rows, func(l listing) bool { return c.inRegion(&l) && l.matches(pattern) }) {
			return item(child(settings, "types"), i).Errorf("no type of the catalog, in this region, matches %.40q", pattern)
		}
	}
	return nil
}

func (c *choice) inRegion(l *listing) bool {
	return c.region == "" || l.region == "" || strings.EqualFold(l.region, c.region)
}

func (c *choice) takes(l *listing) bool {
	return c.inRegion(l) && (l.gpus == 0 || !c.noGPUs) && (c.patterns == nil || slices.ContainsFunc(c.patterns, l.matches))
}

func (l *listing) matches(pattern string) bool {
	matched, _ := path.Match(pattern, l.key)
	return matched
}

// typesIn returns what the pool can rent by a catalog's rows, in order of name.
func (c *statedCloud) typesIn(rows []listing, catalog *source) ([]MachineType, error) {
	c.listed = map[string]*listing{}
	for i := range rows {
		l := &rows[i]
		if !c.choice.takes(l) {
			continue
		}
		l.complete()
		l.size.Memory = c.system.leaves(l.size.Memory)
		if flaw := l.flaw(); flaw != "" {
			catalog.leaveOut(l.line, flaw)
		} else if first := c.listed[l.key]; first == nil {
			c.listed[l.key] = l
		} else if column := first.merge(l); column != "" {
			return nil, table.Errorf(catalog.path, l.line, column, "differs from line %d; give each kind of %.40q its own name", first.line, l.name)
		}
	}
	types := make([]MachineType, 0, len(c.listed))
	for _, l := range c.listed {
		l.size.GPUs = l.gpus / million
		types = append(types, MachineType{
			Name: l.name, Size: l.size, GPUType: l.gpuType, Arch: l.arch, Burstable: *l.burstable,
			Tariff: c.tariff(l.hourly), Extras: c.extras(),
		})
	}
	slices.SortFunc(types, func(a, b MachineType) int { return strings.Compare(a.Name, b.Name) })
	return types, nil
}
