package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"charter/internal/job"
)

// The variables that charter sets. A task never inherits them from a submitter that is itself a task.
const (
	envJob     = "CHARTER_JOB"
	envTask    = "CHARTER_TASK"
	envAttempt = "CHARTER_ATTEMPT"
	envRank    = "CHARTER_RANK"
	envHosts   = "CHARTER_HOSTS"
	envMark    = "CHARTER_MARK"
	envGPUs    = "CUDA_VISIBLE_DEVICES"

	envCheckpoint = "CHARTER_CHECKPOINT"
	envFinished   = "CHARTER_FINISHED"
	envRestored   = "CHARTER_RESTORED"
	envResumed    = "CHARTER_RESUMED"
)

var ownVariables = []string{envJob, envTask, envAttempt, envRank, envHosts, envMark, envGPUs, envCheckpoint, envFinished, envRestored, envResumed}

// defaultPath is searched for a task that has no PATH.
const defaultPath = "/usr/local/bin:/usr/bin:/bin"

var errNotOnPath = errors.New("not on PATH")

// marker is the variable by which a part's processes are known when nothing else ties them to it.
func marker(token string) string { return envMark + "=" + token }

// command starts the tasks of one part.
type command struct {
	args    []string
	dir     string
	env     []string // less what differs between tasks
	array   bool
	search  string                                                     // the task's PATH
	program string                                                     // where args[0] was found, once it has been
	wrap    func(env []string, c *checkpoint) (args, moreEnv []string) // nil unless the tasks run in a container
}

func newCommand(order Order, token string) *command {
	c := &command{args: order.Command, dir: order.Dir, array: order.Array, search: defaultPath}
	env := order.Env
	if order.Inherit {
		env = overOwnEnvironment(env, order.Dir)
	}
	for _, variable := range env {
		switch name, value, _ := strings.Cut(variable, "="); {
		case slices.Contains(ownVariables, name):
			continue
		case name == "PATH":
			c.search = value
		}
		c.env = append(c.env, variable)
	}
	c.env = append(c.env, fmt.Sprintf("%s=%d", envJob, order.Job), envGPUs+"="+strings.Join(order.GPUs, ","), marker(token))
	if len(order.Hosts) > 0 {
		c.env = append(c.env, envRank+"="+strconv.Itoa(order.Key.Rank), envHosts+"="+strings.Join(order.Hosts, ","))
	}
	c.env = slices.Grow(c.env, 2)
	if order.Container != nil {
		c.args = []string{string(order.Container.Engine)}
		c.wrap = func(env []string, saves *checkpoint) (args, moreEnv []string) {
			return containerCommand(&order, token, env, saves)
		}
	}
	return c
}

// overOwnEnvironment adds variables to those of this process, less those that name its long-gone login.
func overOwnEnvironment(added []string, dir string) []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "SSH_") })
	return (&exec.Cmd{Env: slices.Concat(env, added, []string{"PWD=" + dir})}).Environ() // which keeps the last of each name
}

func (c *command) start(task job.Task, saves *checkpoint, files []uintptr, attr *syscall.SysProcAttr) (pid int, err error) {
	if c.program == "" {
		if c.program, err = c.find(); err != nil {
			return 0, err
		}
	}
	args, env := c.line(task, saves)
	return syscall.ForkExec(c.program, args, &syscall.ProcAttr{Dir: c.dir, Env: env, Files: files, Sys: attr})
}

// line returns a task's arguments and environment.
func (c *command) line(task job.Task, saves *checkpoint) (args, env []string) {
	env = append(c.env, envAttempt+"="+strconv.Itoa(task.Attempt)) //nolint:gocritic // c.env has room, and stays as it is
	if c.array {
		env = append(env, envTask+"="+strconv.Itoa(task.Index))
	}
	if saves != nil {
		env = append(env, saves.variables()...)
	}
	if c.wrap == nil {
		return c.args, env
	}
	args, more := c.wrap(env, saves)
	return args, append(env, more...)
}

// find looks the command up as a shell in the task's folder would. exec.LookPath would use our PATH.
func (c *command) find() (string, error) {
	if len(c.args) == 0 {
		return "", errNotOnPath
	}
	name := c.args[0]
	if strings.Contains(name, "/") {
		return name, nil
	}
	failure := errNotOnPath
	for dir := range strings.SplitSeq(c.search, ":") {
		candidate := filepath.Join(dir, name)
		if !isFile(c.resolve(candidate)) {
			continue
		}
		if failure = unix.Access(c.resolve(candidate), unix.X_OK); failure == nil {
			return candidate, nil
		}
	}
	return "", failure
}

// resolve returns the path by which we reach what the task calls path.
func (c *command) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.dir, path)
}

// explain turns a failure to start into an exit code and words for the user.
func (c *command) explain(err error) (code int, detail string) {
	if len(c.args) == 0 {
		return exitNotFound, "the command is empty"
	}
	if _, ours := errors.AsType[*fs.PathError](err); ours {
		return ExitCannotRun, fmt.Sprintf("cannot make the task's files: %v", err)
	}
	if dirErr := unix.Access(c.dir+"/.", unix.X_OK); dirErr != nil {
		return ExitCannotRun, fmt.Sprintf("cannot enter the folder %q: %v", c.dir, dirErr)
	}
	switch name := c.args[0]; {
	case errors.Is(err, errNotOnPath):
		return exitNotFound, fmt.Sprintf("command %q not found on the task's PATH%s", name, c.guessIntent(name))
	case errors.Is(err, syscall.ENOENT) && missing(c.resolve(c.program)):
		return exitNotFound, fmt.Sprintf("command %q not found: there is no file %q", name, c.resolve(c.program))
	case errors.Is(err, syscall.ENOENT):
		return ExitCannotRun, fmt.Sprintf("cannot run %q: its interpreter is missing; check its #! line", name)
	case errors.Is(err, syscall.ENOEXEC):
		return ExitCannotRun, fmt.Sprintf("cannot run %q: it is no program for this machine; a script needs a #! line", name)
	case errors.Is(err, syscall.EACCES) && isFile(c.resolve(name)):
		return ExitCannotRun, fmt.Sprintf("cannot run %q: %v; it may need chmod +x", name, err)
	default:
		return ExitCannotRun, fmt.Sprintf("cannot run %q: %v", name, err)
	}
}

// guessIntent returns advice on the two usual ways to name a command that is not on PATH, if one applies.
func (c *command) guessIntent(name string) string {
	switch {
	case isFile(c.resolve(name)):
		return "; for the file of that name, write ./" + name
	case strings.ContainsAny(name, " |;"):
		return "; no shell reads a command, so write sh -c before it"
	}
	return ""
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}
