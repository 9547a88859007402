package runner

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"charter/internal/unit"
)

// Container is what a part's tasks run in.
type Container struct {
	Engine Engine
	Image  string
	Env    []string // the names in the order's Env that go in, besides charter's own
	Mounts []string // folders that keep their paths inside, besides the task's own
}

// Engine is the path of a program that runs containers, or empty for none.
type Engine string

// engineTimeout bounds one request to an engine, whose daemon may hang.
const engineTimeout = 30 * time.Second

// FindEngine returns the first engine on PATH that this user can run an image with.
func FindEngine(ctx context.Context, image string) (Engine, error) {
	names := []string{"docker", "podman", "apptainer"}
	if isImageFile(image) {
		names = names[2:]
	}
	var refusals []error
	for _, name := range names {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		if _, err = Engine(path).ask(ctx, "version"); err == nil {
			return Engine(path), nil
		}
		refusals = append(refusals, err)
	}
	if len(refusals) > 0 {
		return "", errors.Join(refusals...)
	}
	return "", fmt.Errorf("its PATH has no %s", strings.Join(names, " or "))
}

func isImageFile(image string) bool { return strings.HasSuffix(image, ".sif") }

func (c *Container) engine() Engine {
	if c == nil {
		return ""
	}
	return c.Engine
}

// Detaches reports whether the engine's containers are no descendants of the command that starts them,
// and so are beyond the reach of a keeper's signals and cgroup.
func (e Engine) Detaches() bool { return e != "" && filepath.Base(string(e)) != "apptainer" }

// Fetch returns a command that brings an image to the host unless it is there, so that no task's time
// goes on that. It is nil for Apptainer, which fetches an image only to run it.
func (e Engine) Fetch(image string) []string {
	if !e.Detaches() {
		return nil
	}
	return []string{"/bin/sh", "-c", `"$0" image inspect -- "$1" >/dev/null 2>&1 || "$0" pull -- "$1"`, string(e), image}
}

func (e Engine) ask(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, string(e), args...)
	var complaint strings.Builder
	cmd.Stderr, cmd.WaitDelay = &complaint, time.Second
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w: %.300s", filepath.Base(string(e)), args[0], err, strings.TrimSpace(complaint.String()))
	}
	return string(output), nil
}

// removeAll returns when the engine says that no container carries a part's token, however long that
// takes: until then the task may be running.
func (e Engine) removeAll(token string, log *slog.Logger) {
	if !e.Detaches() {
		return
	}
	for pause := time.Millisecond; ; pause = min(4*pause, engineTimeout) {
		list, err := e.ask(context.Background(), "ps", "--all", "--quiet", "--filter", "label="+marker(token))
		if ids := strings.Fields(list); len(ids) > 0 {
			_, err = e.ask(context.Background(), append([]string{"rm", "--force"}, ids...)...)
		} else if err == nil {
			return
		}
		if err != nil && pause > time.Second { // at first, one that is removing itself is in the way
			log.Error("cannot remove a task's container; trying until it works", "error", err)
		}
		time.Sleep(pause)
	}
}

// containerCommand returns the command line that runs a task in its container, and what to add to the
// task's environment for it. Values go through the environment, since anyone can read a command line.
func containerCommand(order *Order, token string, env []string, saves *checkpoint) (args, moreEnv []string) {
	c := order.Container
	mounts := append([]string{order.Dir}, c.Mounts...)
	if saves != nil {
		mounts = append(mounts, saves.area.Folder, saves.notes)
	}
	var flags []string
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(mounts))) {
		flags = append(flags, "--mount", csvLine("type=bind", "source="+folder, "destination="+folder))
	}
	for _, variable := range env {
		switch name, _, _ := strings.Cut(variable, "="); {
		case !c.admits(name):
		case c.Engine.Detaches():
			flags = append(flags, "--env", name)
		default:
			moreEnv = append(moreEnv, "APPTAINERENV_"+variable)
		}
	}
	if c.Engine.Detaches() {
		return slices.Concat(dockerRun(order, token), flags, []string{"--", c.Image}, order.Command), nil
	}
	image := c.Image
	if !isImageFile(image) && !strings.Contains(image, "://") {
		image = "docker://" + image
	}
	if len(order.GPUs) > 0 {
		flags = append(flags, "--nv")
	}
	return slices.Concat([]string{string(c.Engine), "exec", "--cleanenv", "--pwd", order.Dir}, flags, []string{"--", image}, order.Command), moreEnv
}

// admits reports whether a variable goes in. Docker and Podman show only the task's GPUs, numbered anew.
func (c *Container) admits(name string) bool {
	if name == envGPUs {
		return !c.Engine.Detaches()
	}
	return slices.Contains(ownVariables, name) || slices.Contains(c.Env, name)
}

// dockerRun begins a command line for Docker or Podman. With --init, a signal to the client reaches a
// program that does not expect to be process 1.
func dockerRun(order *Order, token string) []string {
	engine := string(order.Container.Engine)
	args := []string{engine, "run", "--rm", "--init", "--network", "host", "--label", marker(token), "--workdir", order.Dir}
	if size := order.Size; size.CPUs > 0 {
		args = append(args, fmt.Sprintf("--cpus=%.2f", max(0.01, float64(size.CPUs)/float64(unit.CPU))))
	}
	if size := order.Size; size.Memory > 0 && size.Memory < unit.MaxMemory {
		args = append(args, fmt.Sprintf("--memory=%d", max(size.Memory, 6*unit.MiB))) // the least that Docker takes
	}
	if filepath.Base(engine) == "podman" { // whose root is the user
		for _, id := range order.GPUs {
			args = append(args, "--device", "nvidia.com/gpu="+id)
		}
		return args
	}
	if len(order.GPUs) > 0 {
		args = append(args, "--gpus", csvLine("device="+strings.Join(order.GPUs, ",")))
	}
	return append(args, "--user", fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()))
}

// csvLine joins fields as the engines' flags take them, so that a comma in a path stays in the path.
func csvLine(fields ...string) string {
	var line strings.Builder
	_ = csv.NewWriter(&line).WriteAll([][]string{fields}) // a Builder never fails
	return strings.TrimSuffix(line.String(), "\n")
}
