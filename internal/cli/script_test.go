package cli_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"charter/api"
	"charter/e2e/rig"
	"charter/internal/cli"
	"charter/internal/home"
	"charter/internal/runner"
)

// defaultSite serves each script that has no state/site.yaml of its own.
const defaultSite = `
pools:
  lab: {cpus: 2, memory: 4G, gpus: 0}
`

func TestMain(m *testing.M) {
	// The copy that is put on a host has another name, and would run the tests again.
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") && filepath.Base(os.Args[0]) != "exits" {
		os.Exit(cli.Main(os.Args[1:]))
	}
	testscript.Main(m, map[string]func(){
		"charter": func() { os.Exit(cli.Main(os.Args[1:])) },
		"exits":   exits,
	})
}

// TestScripts runs each script against a real server, runner and tasks of its own.
//
// Scripts wait for events, never for a time. A task that must stay runs "hold NAME", and the script goes
// on with "await NAME.began" and "release NAME".
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:       "testdata/script",
		Setup:     setUp,
		Condition: condition,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"await":       command(await),
			"eventually":  command(eventually),
			"gone":        command(gone),
			"interrupt":   command(interrupt),
			"kill-server": command(killServer),
			"release":     command(release),
			"take-offers": command(takeOffers),
		},
	})
}

func condition(name string) (bool, error) {
	if name != "memory-limits" {
		return false, fmt.Errorf("unknown condition %q", name)
	}
	return runner.Abilities().MemoryLimit.Works, nil
}

func setUp(env *testscript.Env) error {
	r := rig.Rig{Binary: "charter", Home: home.Dir(filepath.Join(env.WorkDir, "state"))}
	data, err := filepath.Abs("testdata")
	if err != nil {
		return err
	}
	env.Setenv("PATH", data+"/stand-in:"+env.Getenv("PATH")+":"+data+"/bin")
	env.Setenv(home.Variable, string(r.Home))
	env.Setenv("TZ", "UTC")
	// Nobody sees the exit code of a server or a runner, so their races must be found in files.
	raceLog := filepath.Join(env.WorkDir, "race")
	env.Setenv("GORACE", "atexit_sleep_ms=0 log_path="+raceLog)
	env.Defer(func() {
		if err := errors.Join(r.Shutdown(), reportedRaces(raceLog)); err != nil {
			env.T().Fatal(err)
		}
	})
	if _, err := os.Stat(r.Home.Site()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(r.Home.Create(), os.WriteFile(r.Home.Site(), []byte(defaultSite), 0o600))
}

func reportedRaces(log string) error {
	files, err := filepath.Glob(log + ".*")
	for _, file := range files {
		report, readErr := os.ReadFile(file)
		err = errors.Join(err, readErr, errors.New(string(report)))
	}
	return err
}

// exits CODE COMMAND... succeeds if the command exits with that code. It is a program, so that it can run
// in the background.
func exits() {
	cmd := exec.Command(os.Args[2], os.Args[3:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	abandoned := make(chan os.Signal, 1)
	signal.Notify(abandoned, os.Interrupt, syscall.SIGQUIT)
	err := cmd.Start()
	if err == nil {
		go func() { _ = cmd.Process.Signal(<-abandoned) }()
		err = cmd.Wait()
	}
	if strconv.Itoa(cmd.ProcessState.ExitCode()) != os.Args[1] {
		fmt.Fprintf(os.Stderr, "want exit code %s, got %v\n", os.Args[1], err)
		os.Exit(1)
	}
}

func command(run func(ts *testscript.TestScript, args []string) error) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		ts.Check(run(ts, args))
	}
}

func rigOf(ts *testscript.TestScript) rig.Rig {
	return rig.Rig{Binary: "charter", Home: home.Dir(ts.Getenv(home.Variable))}
}

// await FILE... waits until each file has something in it.
func await(ts *testscript.TestScript, files []string) error {
	return rig.Eventually(func() error {
		for _, file := range files {
			if text, _ := os.ReadFile(ts.MkAbs(file)); len(text) == 0 {
				return fmt.Errorf("%s is missing or empty", file)
			}
		}
		return nil
	})
}

// release NAME... lets each "hold NAME" end.
func release(ts *testscript.TestScript, names []string) (err error) {
	for _, name := range names {
		err = errors.Join(err, os.WriteFile(ts.MkAbs(name+".released"), nil, 0o600))
	}
	return err
}

// eventually PATTERN COMMAND... runs the command until its standard output matches.
func eventually(ts *testscript.TestScript, args []string) error {
	pattern := regexp.MustCompile("(?m)" + args[0])
	return rig.Eventually(func() error {
		if err := ts.Exec(args[1], args[2:]...); err != nil || pattern.MatchString(ts.ReadFile("stdout")) {
			return err
		}
		return fmt.Errorf("no match for %s", args[0])
	})
}

func pidIn(ts *testscript.TestScript, file string) int {
	pid, err := strconv.Atoi(strings.TrimSpace(ts.ReadFile(file)))
	ts.Check(err)
	return pid
}

// interrupt PIDFILE does as Ctrl-C does.
func interrupt(ts *testscript.TestScript, args []string) error {
	return rigOf(ts).Signal(pidIn(ts, args[0]), syscall.SIGINT)
}

// gone PIDFILE waits until the process has ended.
func gone(ts *testscript.TestScript, args []string) error {
	return rigOf(ts).AwaitEnd(pidIn(ts, args[0]))
}

func killServer(ts *testscript.TestScript, _ []string) error { return rigOf(ts).KillServer() }

var printedOffer = regexp.MustCompile(`(?m)^  offer \d+ +(.*)$`)

// take-offers FLAG... checks that a job with those flags is refused with offers, and that each is accepted:
// in its JSON form by submit, and as it is printed by quote. It leaves nothing booked.
func takeOffers(ts *testscript.TestScript, flags []string) error {
	ask := func(code string, words ...[]string) string {
		ts.Check(ts.Exec("exits", slices.Concat([]string{code, "charter"}, slices.Concat(words...), []string{"--", "true"})...))
		return ts.ReadFile("stdout")
	}
	var refusal api.Answer
	ts.Check(json.Unmarshal([]byte(ask("3", []string{"submit", "--json"}, flags)), &refusal))
	printed := printedOffer.FindAllStringSubmatch(ask("3", []string{"quote"}, flags), -1)
	if len(refusal.Offers) == 0 || len(printed) != len(refusal.Offers) {
		return fmt.Errorf("%d offers in JSON, and %d printed", len(refusal.Offers), len(printed))
	}
	for _, offer := range printed {
		ts.Check(ts.Exec("sh", slices.Concat([]string{"-c", `charter quote "$@" ` + offer[1] + " -- true", "sh"}, flags)...))
	}
	for _, offer := range refusal.Offers {
		id := strings.TrimSpace(ask("0", []string{"submit", "-q"}, flags, offer.Flags))
		ts.Check(ts.Exec("charter", "cancel", id))
	}
	return nil
}
