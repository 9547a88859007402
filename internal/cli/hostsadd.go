package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"charter/internal/format/yamlfile"
	"charter/internal/home"
	"charter/internal/probe"
	"charter/internal/runner"
	"charter/internal/site"
	"charter/internal/unit"
)

func newHostsAddCommand() *cobra.Command {
	var edit siteEdit
	cmd := &cobra.Command{
		Use:   "add HOST...",
		Short: "Add SSH hosts to the site file",
		Long: `Connect to each host, which is [user@]host[:port] or an alias in your ssh_config, find
its CPUs, memory and GPUs, and add it to the site file. It joins an ssh pool of its
size, or gets a pool of its own. A host that is there already is measured again.`,
		Example: `  charter hosts add gpu1 alice@gpu2:2222`,
		Args:    needs("a host, as you would give it to ssh"),
		RunE: func(cmd *cobra.Command, hosts []string) error {
			if err := edit.open(cmd); err != nil {
				return err
			}
			if err := edit.addHosts(cmd.Context(), hosts); err != nil {
				return err
			}
			if err := replaceFile(edit.path, edit.text); err != nil {
				return fmt.Errorf("cannot write the site file: %w", err)
			}
			return present(cmd, edit.added, func(w io.Writer) {
				edit.writeAdded(w)
				fmt.Fprintln(w, printable("wrote "+edit.path+"; a running server takes it up after 'charter serve --stop'"))
			})
		},
	}
	addSiteFlag(cmd, &edit.path)
	cmd.Flags().StringVar(&edit.pool, "pool", "", "put the hosts in the pool `NAME`, which may be new")
	edit.addConfigFlag(cmd)
	addJSONFlag(cmd)
	return cmd
}

// siteEdit is a site file to which hosts are being added.
type siteEdit struct {
	dir  home.Dir
	path string
	text []byte

	pool, sshConfig string // as the user has asked; may be empty
	added           []addedHost
}

// addedHost is a host in the site file, and what was found on it.
type addedHost struct {
	Name        string  `json:"name"`
	Pool        string  `json:"pool"`
	CPUs        float64 `json:"cpus"`
	MemoryBytes int64   `json:"memory_bytes"`
	GPUs        int64   `json:"gpus"`
	GPUType     string  `json:"gpu_type,omitempty"`

	summary string
}

func (e *siteEdit) addConfigFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&e.sshConfig, "ssh-config", "", "reach the hosts with `FILE` in the place of ~/.ssh/config")
}

// open reads the site file. If the state folder has none yet, it begins as init would.
func (e *siteEdit) open(cmd *cobra.Command) (err error) {
	if e.dir, err = home.Find(); err != nil {
		return err
	}
	if e.path != "" {
		e.text, err = yamlfile.ReadFile(e.path)
		return usage(err)
	}
	if err := needsOwnMachine(cmd); err != nil {
		return err
	}
	e.path = e.dir.Site()
	if e.text, err = yamlfile.ReadFile(e.path); errors.Is(err, fs.ErrNotExist) {
		e.text, err = describeMachine(runner.Probe()), nil
	}
	return err
}

func (e *siteEdit) addHosts(ctx context.Context, hosts []string) (err error) {
	for _, host := range hosts {
		if _, err := site.ParseAddress(host); err != nil {
			return usage(err)
		}
	}
	if e.sshConfig != "" {
		if e.sshConfig, err = filepath.Abs(e.sshConfig); err != nil {
			return err
		}
	}
	for _, host := range hosts {
		if err := e.addHost(ctx, host); err != nil {
			return err
		}
	}
	return nil
}

func (e *siteEdit) addHost(ctx context.Context, host string) error {
	s, err := site.Parse(e.path, e.text, site.Options{ProbeHosts: probe.Sizes(e.dir)})
	if err != nil {
		return usage(err)
	}
	pool, settled, err := e.poolToReach(s, host)
	if err != nil {
		return err
	}
	answers := probe.Hosts(ctx, &pool, []string{host})
	if err := answers[0].Err; err != nil {
		return fmt.Errorf("host %s: %w", host, err)
	}
	if err := probe.Remember(e.dir, answers); err != nil {
		return err
	}
	found := answers[0].Size
	if !settled {
		pool = e.poolFor(s, host, found, pool.SSH)
	}
	if _, there := s.HostNumber(host); !there {
		if e.text, err = site.AddHost(e.path, e.text, &pool, host); err != nil {
			return err
		}
	}
	size := found.Resources
	e.added = append(e.added, addedHost{host, pool.Name, float64(size.CPUs) / float64(unit.CPU), int64(size.Memory), size.GPUs, found.GPUType,
		describeSize(size, found.GPUType)})
	return nil
}

// poolToReach returns a pool with whose settings to reach a host, and whether that is the host's pool.
func (e *siteEdit) poolToReach(s *site.Site, host string) (pool site.Pool, settled bool, _ error) {
	i, settled := s.PoolNamed(e.pool)
	if number, there := s.HostNumber(host); there {
		i, settled = s.Hosts[number].Pool, true
	}
	if !settled {
		if i := slices.IndexFunc(s.Pools, func(p site.Pool) bool { return p.Driver == site.SSHDriver }); i >= 0 {
			pool = s.Pools[i]
		}
		pool.SSH.Config = cmp.Or(e.sshConfig, pool.SSH.Config)
		if e.pool != "" {
			return pool, false, usage(site.CheckName(e.pool))
		}
		return pool, false, nil
	}
	switch pool = s.Pools[i]; {
	case e.pool != "" && e.pool != pool.Name:
		return pool, true, usagef("%s is in pool %s already; to move it, edit %s", host, pool.Name, e.path)
	case pool.Driver != site.SSHDriver:
		return pool, true, usagef("pool %s has driver %s, so %s cannot be an SSH host in it", pool.Name, pool.Driver, host)
	case e.sshConfig != "" && e.sshConfig != pool.SSH.Config:
		return pool, true, usagef("--ssh-config: pool %s is reached otherwise; set its ssh_config in %s", pool.Name, e.path)
	}
	return pool, true, nil
}

// poolFor returns a pool of hosts like this one, which may be new.
func (e *siteEdit) poolFor(s *site.Site, host string, found probe.Size, reach site.SSH) site.Pool {
	for _, pool := range s.Pools {
		if e.pool == "" && pool.Driver == site.SSHDriver && pool.SSH.Config == reach.Config && found.Suits(&pool) {
			return pool
		}
	}
	pool := site.Pool{Name: cmp.Or(e.pool, newPoolName(s, host)), Size: found.Resources, GPUType: found.GPUType, SSH: reach}
	if pool.Size.Memory > 16*unit.GiB { // like machines differ by a little, and should fit one pool
		pool.Size.Memory -= pool.Size.Memory % unit.GiB
	}
	return pool
}

func newPoolName(s *site.Site, host string) string {
	address, _ := site.ParseAddress(host)
	base := strings.ReplaceAll(address.Host, ":", "_")
	name := base
	for n := 2; ; n++ {
		if _, taken := s.PoolNamed(name); !taken {
			return name
		}
		name = fmt.Sprint(base, "-", n)
	}
}

func (e *siteEdit) writeAdded(w io.Writer) {
	for _, host := range e.added {
		fmt.Fprintln(w, printable(host.Name+": "+host.summary+", in pool "+host.Pool))
	}
}

// replaceFile changes a file's text all at once. Its mode, and any link to it, stay.
func replaceFile(path string, text []byte) error {
	mode := fs.FileMode(0o644)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".site-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(text)
	if err := errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
