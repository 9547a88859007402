package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"charter/api"
	"charter/internal/job"
	"charter/internal/unit"
)

// option is one thing that a user may say about a job. Its name is that of its flag, of its key in a
// job file, and of its field in the API, where a dash is an underscore.
type option struct {
	name string
	// field returns the option's place in a request. The type of that place decides how the value is read.
	field    func(*api.JobRequest) any
	help     string // the word in backquotes stands for the value
	complete cobra.CompletionFunc
}

var jobOptions = []option{
	{"name", func(r *api.JobRequest) any { return &r.Name }, "call the job `NAME` in listings", nil},
	{"time", func(r *api.JobRequest) any { return &r.Time }, "stop each task after `DURATION`, as in 90s, 1h30m or 2d (default no limit)", nil},
	{"estimate", func(r *api.JobRequest) any { return &r.Estimate }, "expect each task to take `DURATION`; promises rest on --time alone", nil},
	{"grace", func(r *api.JobRequest) any { return &r.Grace }, "leave `DURATION` between the signal and KILL (default set by the site)", nil},
	{"deadline", func(r *api.JobRequest) any { return &r.Deadline }, "ask to be done by `TIME`, as in +6h, 17:30 or 'Fri 09:00'", nil},
	{"start", func(r *api.JobRequest) any { return &r.Start }, "start no earlier than `TIME`", nil},
	{"at", func(r *api.JobRequest) any { return &r.At }, "ask for a reservation that starts at `TIME`", nil},
	{"now", func(r *api.JobRequest) any { return &r.Now }, "start at once, or as soon as other work has made way, or be refused", nil},
	{"budget", func(r *api.JobRequest) any { return &r.Budget }, "rent machines for at most `DOLLARS` in all", nil},
	{"max-price", func(r *api.JobRequest) any { return &r.MaxPrice }, "keep a spot machine only while it costs under `DOLLARS` an hour (default the pool's bid)", nil},
	{"goal", func(r *api.JobRequest) any { return &r.Goal }, "use the budget for `GOAL`: cheapest (default) or soonest", completeWords(job.Cheapest, job.Soonest)},
	{"profile", func(r *api.JobRequest) any { return &r.Profile }, "say that a task leans on `WHAT`, as in cpu, memory or io; a machine type's speed at that scales --time",
		completeWords("cpu", "memory", "io")},
	{"arch", func(r *api.JobRequest) any { return &r.Arch }, "rent only machines of `ARCH`: amd64, arm64 or any (default this machine's)", completeWords(job.AMD64, job.ARM64, job.AnyArch)},
	{"burstable", func(r *api.JobRequest) any { return &r.Burstable }, "rent burstable machine types too", nil},
	{"nodes", func(r *api.JobRequest) any { return &r.Nodes }, "run each task on `N` hosts at once (default 1)", nil},
	{"cpus", func(r *api.JobRequest) any { return &r.CPUs }, "take `N` CPUs on each node, as in 4 or 0.5 (default 1)", nil},
	{"memory", func(r *api.JobRequest) any { return &r.Memory }, "take `SIZE` of memory on each node, as in 512M or 16G", nil},
	{"gpus", func(r *api.JobRequest) any { return &r.GPUs }, "take `[TYPE:]N` GPUs on each node", nil},
	{"pool", func(r *api.JobRequest) any { return &r.Pool }, "run only in `POOL`", completePools},
	{"array", func(r *api.JobRequest) any { return &r.Array }, "run a task for each of `INDEXES`; 1-1000%8 runs at most 8 at once", nil},
	{"after", func(r *api.JobRequest) any { return &r.After }, "wait until `JOBS` are done, as in 7 or 7,9", completeList(completeJobs(api.Waiting, api.Running, api.Done))},
	{"retries", func(r *api.JobRequest) any { return &r.Retries }, "run a task that fails up to `N` more times", nil},
	{"interrupt", func(r *api.JobRequest) any { return &r.Interrupt }, "allow `WHAT` to be done to a running task: never (default), pause, restart or checkpoint",
		completeWords(job.Never, job.Pause, job.Restart, job.Checkpoint)},
	{"signal", func(r *api.JobRequest) any { return &r.Signal }, "ask for a checkpoint with `SIGNAL`, as in USR1 (default TERM)", completeWords("TERM", "INT", "USR1", "USR2")},
	{"trust-checkpoint", func(r *api.JobRequest) any { return &r.TrustCheckpoint }, "plan on checkpoints before a task has shown that it can make one", nil},
	{"checkpoint-dir", func(r *api.JobRequest) any { return &r.CheckpointDir }, "move only `PATH` to a task's next host (default all that has changed in the folder)", completeFiles},
	{"input", func(r *api.JobRequest) any { return &r.Input }, "send `PATH` to other machines, even if git ignores it; may be repeated", completeFiles},
	{"output", func(r *api.JobRequest) any { return &r.Output }, "bring `PATH` back from other machines; may be repeated", completeFiles},
	{"folder-limit", func(r *api.JobRequest) any { return &r.FolderLimit }, "send at most `SIZE` of this folder, not counting inputs (default " + api.DefaultFolderLimit + ")", nil},
	{"setup", func(r *api.JobRequest) any { return &r.Setup }, "run the shell `COMMAND` once on each host, before the first task there", nil},
	{"image", func(r *api.JobRequest) any { return &r.Image }, "run in a container of `IMAGE`", nil},
	{"notify", func(r *api.JobRequest) any { return &r.Notify }, "have the server run the shell `COMMAND` if the job is put at risk", nil},
}

var completeFiles = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)

// kind returns a value of the type of the option's field.
func (o option) kind() any { return o.field(new(api.JobRequest)) }

func (o option) addFlag(cmd *cobra.Command) {
	switch o.kind().(type) {
	case *bool:
		cmd.Flags().Bool(o.name, false, o.help)
	case *[]string:
		cmd.Flags().StringArray(o.name, nil, o.help)
	default:
		cmd.Flags().String(o.name, "", o.help)
	}
	if o.complete != nil {
		completeFlag(cmd, o.name, o.complete)
	}
}

// set puts the value that text stands for into r, or adds it to a list. Durations, sizes and money stay
// text: the server reads them.
func (o option) set(r *api.JobRequest, text string, now time.Time) (err error) {
	// In a request, an empty value would pass for the default, such as no time limit.
	if strings.TrimSpace(text) == "" {
		return errEmptyValue
	}
	switch field := o.field(r).(type) {
	case *string:
		*field = text
	case *[]string:
		*field = append(*field, text)
	case *bool:
		*field, err = strconv.ParseBool(text)
	case *int:
		if field == &r.Nodes {
			*field, err = unit.ParseCount(text, 1, job.MaxNodes)
		} else {
			*field, err = unit.ParseCount(text, 0, job.MaxRetries)
		}
	case *time.Time:
		*field, err = parseMoment(text, now)
	case *[]int64:
		*field, err = parseJobIDs(strings.Split(text, ","))
	}
	return err
}

var errEmptyValue = errors.New("the value is empty; give one, or leave the option out")

// parseMoment resolves text in the user's zone.
func parseMoment(text string, now time.Time) (time.Time, error) {
	t, err := unit.ParseMoment(text, now)
	return t.Std(), err
}

// momentFlag returns the moment that a flag names, or the zero time if the flag was not given.
func momentFlag(cmd *cobra.Command, name string, now time.Time) (time.Time, error) {
	flag := cmd.Flags().Lookup(name)
	if !flag.Changed {
		return time.Time{}, nil
	}
	t, err := parseMoment(flag.Value.String(), now)
	if err != nil {
		return time.Time{}, usagef("--%s: %w", name, err)
	}
	return t, nil
}
