package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"charter/api"
	"charter/client"
	"charter/internal/format/yamlfile"
)

// draft is a request for a job, which remembers where each of its fields was given.
type draft struct {
	api.JobRequest
	places map[string]string // by field: "--time", or "job.yaml:3: time"
	steps  *yamlfile.Entry   // of a job file, until all the defaults for them are known
	now    time.Time         // one reading of the clock, so that "+1h" and "+2h" are an hour apart
}

func newDraft(dir string) *draft {
	return &draft{JobRequest: api.JobRequest{Dir: dir, Env: os.Environ(), Arch: runtime.GOARCH}, places: map[string]string{}, now: time.Now()}
}

// describesJob gives cmd the flags and arguments that readDraft reads.
func describesJob(cmd *cobra.Command) *cobra.Command {
	cmd.Use += " [flags] [--] COMMAND [ARG...]\n  charter " + cmd.Name() + " FILE.yaml [flags]"
	cmd.DisableFlagsInUseLine = true
	cmd.ValidArgsFunction = completeFiles
	cmd.Flags().SortFlags = false
	cmd.Flags().SetInterspersed(false) // what follows the command's name is the command's
	for _, option := range jobOptions {
		option.addFlag(cmd)
	}
	cmd.Flags().StringArray("env", nil, "set `NAME[=VALUE]`, on other machines too, where no other variable goes; may be repeated")
	cmd.Flags().StringP("file", "f", "", "read the job from a YAML `FILE`; flags override it")
	completeFlag(cmd, "file", completeYAMLFiles)
	addRangeFlag(cmd)
	addJSONFlag(cmd)
	return cmd
}

// readDraft builds the request that a command line describes.
func readDraft(cmd *cobra.Command, args []string) (*draft, error) {
	file, command, err := splitJobArgs(cmd.Flags(), args)
	if err != nil {
		return nil, err
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("cannot tell which folder to run in: %w", err)
	}
	d := newDraft(dir)
	d.Away = away(cmd)
	if d.Range, err = rangeFlag(cmd); err != nil {
		return nil, err
	}
	if cmd.Flags().Changed("file") {
		if err := d.readFile(file); err != nil {
			return nil, usage(err)
		}
	}
	if err := d.readFlags(cmd.Flags()); err != nil {
		return nil, usage(err)
	}
	if len(command) > 0 {
		d.Command = command
		delete(d.places, "command")
	}
	if file == "" && len(command) == 0 {
		return nil, usagef("there is no command to run; give one after the flags, as in '%s --time 1m -- echo hello'", cmd.CommandPath())
	}
	return d, usage(d.finish(file))
}

// finish follows the job file and the flags.
func (d *draft) finish(file string) error {
	switch {
	case d.steps != nil:
		return d.readSteps(*d.steps)
	case len(d.Command) == 0:
		return fmt.Errorf("%s: there is no command; add a line such as 'command: ./train.sh'", file)
	}
	return nil
}

// splitJobArgs tells a job file, which more flags may follow, from a command.
func splitJobArgs(flags *pflag.FlagSet, args []string) (file string, command []string, err error) {
	if len(args) > 0 && flags.ArgsLenAtDash() != 0 && isYAMLName(args[0]) {
		if flags.Changed("file") {
			return "", nil, usagef("%s is a second job file; give only one", args[0])
		}
		if err := flags.Parse(append([]string{"--file", args[0]}, args[1:]...)); err != nil {
			return "", nil, usage(err)
		}
		if flags.Changed("help") {
			return "", nil, pflag.ErrHelp
		}
		return splitJobArgs(flags, flags.Args())
	}
	file, err = flags.GetString("file")
	return file, args, err
}

func isYAMLName(name string) bool {
	extension := strings.ToLower(filepath.Ext(name))
	return extension == ".yaml" || extension == ".yml"
}

func (d *draft) readFlags(flags *pflag.FlagSet) error {
	// Both say when to start, so either flag overrides a file's choice of the other.
	if flags.Changed("at") {
		d.Now = false
	}
	if now, _ := flags.GetBool("now"); now {
		d.At = time.Time{}
	}
	for _, option := range jobOptions {
		if err := d.set(option, "--"+option.name, valuesOf(flags.Lookup(option.name))...); err != nil {
			return err
		}
	}
	for _, variable := range valuesOf(flags.Lookup("env")) {
		if err := d.export(variable); err != nil {
			return fmt.Errorf("--env: %w", err)
		}
	}
	return nil
}

// valuesOf returns none for a flag that was not given.
func valuesOf(flag *pflag.Flag) []string {
	if list, repeats := flag.Value.(pflag.SliceValue); repeats {
		return list.GetSlice()
	} else if flag.Changed {
		return []string{flag.Value.String()}
	}
	return nil
}

// set gives an option its values, which take the place of any that it had.
func (d *draft) set(o option, place string, texts ...string) error {
	if list, ok := o.field(&d.JobRequest).(*[]string); ok && len(texts) > 0 {
		*list = nil
	}
	for _, text := range texts {
		d.places[o.name] = place
		if err := o.set(&d.JobRequest, text, d.now); err != nil {
			return fmt.Errorf("%s: %w", place, err)
		}
	}
	return nil
}

// export lets a variable go to other machines. It is NAME=VALUE, or the NAME of one that is set.
func (d *draft) export(variable string) error {
	name, _, hasValue := strings.Cut(variable, "=")
	namesake := func(pair string) bool { return strings.HasPrefix(pair, name+"=") }
	switch {
	case name == "":
		return errors.New("the variable has no name; write NAME or NAME=VALUE")
	case hasValue:
		d.Env = append(slices.DeleteFunc(d.Env, namesake), variable)
	case !slices.ContainsFunc(d.Env, namesake):
		return fmt.Errorf("%.100s is not set; set it, or write %.100[1]s=VALUE", name)
	}
	d.Export = append(d.Export, name)
	return nil
}

// asker is a client's Submit, Quote or Frontier.
type asker func(context.Context, api.JobRequest) (*api.Answer, error)

// send asks a server about d.
func (d *draft) send(cmd *cobra.Command, server *client.Client, ask asker) (*api.Answer, error) {
	stopMeter := showProgress(cmd, server, "sent")
	answer, err := d.ask(cmd.Context(), ask)
	if stopMeter(); err == nil && answer.OutsideCap != "" {
		warnOfChangedSite(cmd, server) // its prices may be stale
	}
	return answer, err
}

// ask returns the answer about d. If a field is at fault, the error says where that was given.
func (d *draft) ask(ctx context.Context, ask asker) (*api.Answer, error) {
	answer, err := ask(ctx, d.JobRequest)
	if problem, ok := errors.AsType[*api.Error](err); ok {
		if place := d.placeOf(problem.Field); place != "" {
			return nil, usagef("%s: %s", place, problem.Message)
		}
	}
	return answer, err
}
