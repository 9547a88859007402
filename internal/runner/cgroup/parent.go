package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// Setting is the environment variable that restricts the use of cgroups: "off" for none, and "v2" for
// version 2 even where version 1 has the controllers.
const Setting = "CHARTER_CGROUPS"

// leaf is where charter's own processes go in version 2, in which a group that hands controllers to
// its children may hold no process itself.
const leaf = "charter.main"

const howToDelegate = "start the server with: systemd-run --user --scope -p Delegate=yes charter serve"

// Parent is the group beneath which this process may make others.
type Parent struct {
	Group
	NoCPU, NoMemory error // why Group.CPU or Group.Memory is empty

	enable []string // the controllers of version 2 that its children do not have yet
}

func unusable(why error) Parent { return Parent{NoCPU: why, NoMemory: why} }

// Survey returns what Claim would, and changes nothing.
func Survey() Parent {
	if runtime.GOOS != "linux" {
		return unusable(errors.New("only Linux has cgroups"))
	}
	m := own()
	switch setting := os.Getenv(Setting); setting {
	case "":
	case "v2":
		m = membership{unified: m.unified}
	case "off":
		return unusable(fmt.Errorf("%s is off", Setting))
	default:
		return unusable(fmt.Errorf("%s is %q: unset it, or set it to off or v2", Setting, setting))
	}
	return m.survey(canForkInto)
}

// Claim returns the parent, ready for use. In version 2 that can take moving this process to a leaf of
// its group, which it must be alone in; so call it before starting a process that will call it too.
func Claim() Parent { return Survey().claim() }

func (m membership) survey(canForkInto func(dir string) error) Parent {
	var v1 Parent
	v1.CPU, v1.NoCPU = writable(m.cpu.dir, "cpu")
	v1.Memory, v1.NoMemory = writable(m.memory.dir, "memory")
	if v1.Group != (Group{}) || m.unified.dir == "" {
		return v1
	}
	v2 := surveyUnified(m.unified.dir, canForkInto)
	if m.cpu.dir != "" {
		v2.NoCPU = v1.NoCPU
	}
	if m.memory.dir != "" {
		v2.NoMemory = v1.NoMemory
	}
	return v2
}

func writable(dir, controller string) (string, error) {
	if dir == "" {
		return "", fmt.Errorf("no cgroup hierarchy with the %s controller is mounted", controller)
	}
	if err := unix.Access(dir, unix.W_OK); err != nil {
		return "", fmt.Errorf("cannot make cgroups in %s: %w", dir, err)
	}
	return dir, nil
}

func surveyUnified(current string, canForkInto func(dir string) error) Parent {
	dir := current
	if filepath.Base(dir) == leaf {
		dir = filepath.Dir(dir)
	}
	if _, err := writable(dir, "unified"); err != nil {
		return unusable(fmt.Errorf("%w; %s", err, howToDelegate))
	}
	if err := canForkInto(current); err != nil {
		return unusable(fmt.Errorf("cannot start a process in cgroup %s, which takes Linux 5.7 and clone3: %w", current, err))
	}

	p := Parent{Group: Group{Unified: dir}}
	shared := slices.ContainsFunc(processes(dir), func(pid int) bool { return pid != os.Getpid() })
	offer := func(controller string) (string, error) {
		switch {
		case slices.Contains(words(dir, "cgroup.subtree_control"), controller):
		case !slices.Contains(words(dir, "cgroup.controllers"), controller):
			return "", fmt.Errorf("the %s controller is not delegated to cgroup %s", controller, dir)
		case shared:
			return "", fmt.Errorf("cgroup %s holds other processes, so it cannot set limits; %s", dir, howToDelegate)
		default:
			p.enable = append(p.enable, controller)
		}
		return dir, nil
	}
	p.CPU, p.NoCPU = offer("cpu")
	p.Memory, p.NoMemory = offer("memory")
	return p
}

func (p Parent) claim() Parent {
	if len(p.enable) == 0 {
		return p
	}
	vacated := vacate(p.Unified)
	for _, controller := range p.enable {
		err := vacated
		if err == nil {
			err = write(p.Unified, "cgroup.subtree_control", "+"+controller)
		}
		switch {
		case err == nil:
		case controller == "cpu":
			p.CPU, p.NoCPU = "", err
		default:
			p.Memory, p.NoMemory = "", err
		}
	}
	p.enable = nil
	return p
}

func vacate(dir string) error {
	target := filepath.Join(dir, leaf)
	if err := os.Mkdir(target, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return write(target, "cgroup.procs", strconv.Itoa(os.Getpid()))
}
