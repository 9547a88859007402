package site

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"charter/internal/format/yamlfile"
	"charter/internal/spelling"
	"charter/internal/unit"
)

// MaxMachines is the most machines that a pool may rent at one time.
const MaxMachines = 10_000

const (
	defaultMachines = 20
	noDriver        = "none"
)

var (
	rentalKeys = []string{
		"catalog", "region", "types", "speeds", "markets", "spot", "max_machines", "max_cpus", "max_gpus",
		"boot", "stop", "billing", "disk", "address", "system_memory",
	}
	cloudDrivers = []string{noDriver, LocalDriver, "ec2"}
)

// statedCloud is what the file says of a rented pool, before its catalog is read.
type statedCloud struct {
	Cloud
	overheads
	choice  choice
	markets []string            // nil if the file does not say
	listed  map[string]*listing // the row of each of its types, by key
}

func (s *Site) readCloud(entry yamlfile.Entry, opts Options) error {
	c := statedCloud{Cloud: Cloud{Name: entry.Key, Quota: Quota{Machines: defaultMachines}}, overheads: defaultOverheads(opts)}
	switch {
	case opts.Simulated:
	case child(entry.Entries, "driver").Text == LocalDriver:
		c.Boot, c.Stop = unit.Second, unit.Second
	default:
		c.Boot, c.Stop = 3*unit.Minute, unit.Minute
	}
	for _, setting := range entry.Entries {
		if err := c.read(setting, opts); err != nil {
			return err
		}
	}
	if opts.Simulated { // the simulator rents from every pool
		c.Driver = cmp.Or(c.Driver, LocalDriver)
	}
	if err := s.stock(&c, entry.Entries, opts); err != nil {
		return err
	}
	if err := s.openSpot(&c, entry.Entries, opts); err != nil {
		return err
	}
	s.Clouds = append(s.Clouds, c.Cloud)
	return nil
}

func (c *statedCloud) read(setting yamlfile.Entry, opts Options) (err error) {
	switch setting.Key {
	case "catalog", "speeds", "spot": // read last
	case "driver":
		c.Driver, err = yamlfile.Parse(setting, opts.parseCloudDriver)
	case "region":
		c.choice.region, err = setting.Scalar()
	case "types":
		c.choice.patterns, err = readList(setting, parsePattern)
	case "markets":
		c.markets, err = readList(setting, parseMarket)
	case "max_machines":
		c.Quota.Machines, err = yamlfile.Parse(setting, func(text string) (int, error) { return unit.ParseCount(text, 1, MaxMachines) })
	case "max_cpus":
		c.Quota.CPUs, err = yamlfile.Parse(setting, unit.ParseCPUs)
	case "max_gpus":
		var gpus int
		gpus, err = yamlfile.Parse(setting, func(text string) (int, error) { return unit.ParseCount(text, 0, MaxMachines*unit.MaxGPUs) })
		c.Quota.GPUs, c.choice.noGPUs = int64(gpus), gpus == 0 // which in a Quota is no limit
	case "boot":
		c.Boot, err = yamlfile.Parse(setting, unit.ParseDuration)
	case "stop":
		c.Stop, err = yamlfile.Parse(setting, unit.ParseDuration)
	case "billing":
		err = readMapping(setting, c.readBilling)
	case "disk":
		err = readMapping(setting, c.readDisk)
	case "address":
		err = readMapping(setting, c.readAddress)
	case "system_memory":
		c.system, err = yamlfile.Parse(setting, parseShare)
	default:
		if slices.Contains(ownKeys, setting.Key) {
			return setting.Errorf("a pool with a catalog rents its machines; put your own hosts in another pool")
		}
		err = setting.Unknown(append([]string{"driver"}, rentalKeys...)...)
	}
	return err
}

func (o Options) parseCloudDriver(name string) (string, error) {
	switch {
	case name == noDriver:
		return "", nil
	case !slices.Contains(cloudDrivers, name):
		return "", fmt.Errorf("%.40q is not a driver that rents; %s", name, spelling.Hint(name, cloudDrivers))
	case name != LocalDriver && !o.Simulated:
		return "", fmt.Errorf("this version can only simulate %s; leave it out for quotes, or use %s to rehearse", name, LocalDriver)
	}
	return name, nil
}

func parsePattern(text string) (string, error) {
	if _, err := path.Match(text, ""); err != nil {
		return "", fmt.Errorf(`%.40q is not a pattern; write a type's name, or one such as "m7i.*"`, text)
	}
	return strings.ToLower(text), nil
}

// readList reads a list that is not empty.
func readList(entry yamlfile.Entry, parse func(string) (string, error)) ([]string, error) {
	values, err := entry.List()
	if err == nil && len(values) == 0 {
		return nil, entry.Errorf("the list is empty; give a value, or leave it out")
	}
	for i, text := range values {
		if values[i], err = parse(text); err != nil {
			return nil, item(entry, i).Errorf("%w", err)
		}
	}
	return values, err
}

func readMapping(entry yamlfile.Entry, read func(yamlfile.Entry) error) error {
	settings, err := entry.Mapping()
	for _, setting := range settings {
		if err := read(setting); err != nil {
			return err
		}
	}
	return err
}
