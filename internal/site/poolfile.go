package site

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"charter/internal/format/yamlfile"
	"charter/internal/spelling"
	"charter/internal/unit"
)

var (
	drivers = []string{LocalDriver, SSHDriver, "kubernetes", "libvirt", "ec2"}
	ownKeys = append([]string{"hosts", "cpus", "memory", "gpus", "exclusive"}, sshKeys...)

	// Names end up in file names, in flags and in lists with commas.
	namePattern = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.@-]*$`)
)

const maxNameBytes = 128

func (s *Site) readPools(entry yamlfile.Entry, opts Options) error {
	pools, err := entry.Mapping()
	if err != nil {
		return err
	}
	if len(pools) == 0 {
		return entry.Errorf("no pool; indent one under it, or leave it out to use this machine")
	}
	for _, pool := range pools {
		if err := s.readPool(pool, opts); err != nil {
			return err
		}
	}
	return nil
}

// statedPool is what the file says of a pool, before the defaults.
type statedPool struct {
	Pool
	hosts     []string
	hostsFrom yamlfile.Entry // where to report a fault in hosts
	hasGPUs   bool           // since zero is a count that overrides the machine's
}

func (s *Site) readPool(entry yamlfile.Entry, opts Options) error {
	if err := CheckName(entry.Key); err != nil {
		return entry.Errorf("%w", err)
	}
	settings, err := entry.Mapping()
	if err != nil {
		return err
	}
	if child(settings, "catalog").Key != "" {
		return s.readCloud(entry, opts)
	}
	pool := statedPool{Pool: Pool{Name: entry.Key, Driver: LocalDriver}, hostsFrom: entry}
	// The driver decides what the other keys may say.
	if driver := child(settings, "driver"); driver.Key != "" {
		if pool.Driver, err = yamlfile.Parse(driver, opts.parseDriver); err != nil {
			return err
		}
	}
	for _, setting := range settings {
		if err := pool.read(setting, opts); err != nil {
			return err
		}
	}
	if pool.hosts == nil {
		if pool.Driver != LocalDriver {
			return entry.Errorf("a pool with driver %s needs hosts, such as [a, b]", pool.Driver)
		}
		pool.hosts = []string{localHost}
	}
	if len(s.Hosts)+len(pool.hosts) > MaxHosts {
		return pool.hostsFrom.Errorf("too many hosts; a site has at most %d", MaxHosts)
	}
	pool.fillSize(opts)
	if i := s.addPool(pool.Pool, pool.hosts); i >= 0 {
		return item(pool.hostsFrom, i).Errorf("there is already a host named %q; give each its own name under hosts", pool.hosts[i])
	}
	return nil
}

func (p *statedPool) read(setting yamlfile.Entry, opts Options) (err error) {
	switch setting.Key {
	case "driver": // read first
	case "hosts":
		p.hostsFrom = setting
		p.hosts, err = p.readHosts(setting, opts)
	case "cpus":
		p.Size.CPUs, err = yamlfile.Parse(setting, unit.ParseCPUs)
	case "memory":
		if p.Size.Memory, err = yamlfile.Parse(setting, unit.ParseBytes); err == nil && p.Size.Memory == 0 {
			err = setting.Errorf("a host needs some memory; give its size, or leave it out")
		}
	case "gpus":
		p.hasGPUs = true
		p.Size.GPUs, err = yamlfile.Parse(setting, func(text string) (n int64, err error) {
			p.GPUType, n, err = unit.ParseGPUs(text)
			return n, err
		})
	case "exclusive":
		p.Exclusive, err = setting.Bool()
	default:
		if slices.Contains(rentalKeys, setting.Key) {
			return setting.Errorf("only a rented pool takes this; give pool %q a catalog, or remove it", p.Name)
		}
		if !slices.Contains(sshKeys, setting.Key) {
			return setting.Unknown(append([]string{"driver", "catalog"}, ownKeys...)...)
		}
		if p.Driver != SSHDriver {
			return setting.Errorf("only a pool with driver %s takes this; add that driver, or remove it", SSHDriver)
		}
		err = p.SSH.read(setting, opts.base)
	}
	return err
}

// fillSize supplies the sizes that the file leaves out. It probes the machine only if there are any.
func (p *statedPool) fillSize(opts Options) {
	if p.Size.CPUs != 0 && p.Size.Memory != 0 && p.hasGPUs && (p.Size.GPUs == 0 || p.GPUType != "") {
		return
	}
	size, gpuType := opts.defaultSize(&p.Pool, p.hosts)
	p.Size.CPUs = cmp.Or(p.Size.CPUs, size.CPUs)
	p.Size.Memory = cmp.Or(p.Size.Memory, size.Memory)
	if !p.hasGPUs {
		p.Size.GPUs = size.GPUs
	}
	if p.Size.GPUs > 0 {
		p.GPUType = cmp.Or(p.GPUType, gpuType)
	}
}

// item returns the part of the file that gives a list its ith value.
func item(list yamlfile.Entry, i int) yamlfile.Entry {
	if list.Kind == yamlfile.List {
		return list.Entries[i]
	}
	return list
}

func (o Options) parseDriver(name string) (string, error) {
	switch {
	case !slices.Contains(drivers, name):
		return "", fmt.Errorf("unknown driver %.40q; %s", name, spelling.Hint(name, drivers))
	case name != LocalDriver && name != SSHDriver && !o.Simulated:
		return "", fmt.Errorf("this version can only simulate %s; use %s or %s to run jobs", name, LocalDriver, SSHDriver)
	}
	return name, nil
}

// readHosts reads a count, one name that starts with a letter, or a list of names.
func (p *statedPool) readHosts(entry yamlfile.Entry, opts Options) ([]string, error) {
	isAddress := p.Driver == SSHDriver && strings.ContainsAny(entry.Text, ".:")
	if entry.Kind == yamlfile.Scalar && strings.IndexFunc(entry.Text, unicode.IsLetter) != 0 && !isAddress {
		if p.Driver == SSHDriver && !opts.Simulated {
			return nil, entry.Errorf("SSH hosts need names, as in [gpu1, alice@gpu2:2222]")
		}
		count, err := unit.ParseCount(entry.Text, 1, MaxHosts)
		if err != nil {
			return nil, entry.Errorf("%w, or a list of names", err)
		}
		return numberedNames(p.Name, count), nil
	}
	names, err := entry.List()
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, entry.Errorf("the list is empty; name a host, or remove the pool")
	}
	check := CheckName
	if p.Driver == SSHDriver {
		check = checkAddress
	}
	for i, name := range names {
		if err := check(name); err != nil {
			return nil, item(entry, i).Errorf("%w", err)
		}
	}
	return names, nil
}

func checkAddress(name string) error {
	_, err := ParseAddress(name)
	return err
}

// CheckName says why name cannot be that of a pool.
func CheckName(name string) error {
	if len(name) > maxNameBytes || !namePattern.MatchString(name) {
		return fmt.Errorf("%.40q cannot be a name; use up to %d letters, digits and . _ - @, starting with a letter or digit",
			name, maxNameBytes)
	}
	return nil
}
