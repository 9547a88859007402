package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"charter/internal/format"
	"charter/internal/home"
	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/policy"
	"charter/internal/runner"
	"charter/internal/sim"
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/workload"
)

type simOptions struct {
	site, out, format, compare string
	policies                   []string
	terms                      workload.Terms
}

// trial is one replay of the workload.
type trial struct {
	Name   string            `json:"-"` // of the policy that sets it apart in a comparison
	Policy map[string]string `json:"policy"`
	sim.Summary

	policies plan.Policies
	notes    []string
}

func newSimCommand() *cobra.Command {
	var o simOptions
	cmd := &cobra.Command{
		Use:   "sim WORKLOAD",
		Short: "Replay a workload through the scheduler, in virtual time",
		Long: `Replay a workload, or a job file, through the engine that the server uses, and print a summary.

The site is that of --site, or else the one that the workload describes, or else the server's.`,
		Example: `  charter sim KTH-SP2-1996-2.1-cln.swf.gz --compare queue=fcfs,easy,short-first
  charter sim jobs.csv --site site.yaml --out schedule
  charter sim workflow.json --site cloud.yaml --deadline 2h --budget 5`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd, args[0]) },
	}
	cmd.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveDefault)
	flags := cmd.Flags()
	flags.StringVar(&o.site, "site", "", "replay on the site in this `FILE`")
	flags.StringVar(&o.out, "out", "", "write the schedule to this `FOLDER` as CSV")
	flags.StringVar(&o.format, "format", "", "the workload's format, if it cannot be told: `"+strings.Join(format.Names(), "|")+"`")
	flags.StringArrayVar(&o.policies, "policy", nil, "use this policy, as `SLOT=NAME`; may be repeated")
	flags.StringVar(&o.compare, "compare", "", "set policies side by side, as `SLOT=A,B,C`")
	o.addTermFlags(cmd)
	addJSONFlag(cmd)
	for flag, choices := range map[string][]string{
		"format": format.Names(), "policy": policyChoices(), "compare": policyChoices(), "goal": {string(job.Cheapest), string(job.Soonest)},
	} {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
	}
	return cmd
}

func (o *simOptions) addTermFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Func("deadline", "give each best-effort job a deadline this `DURATION` after its submit", func(text string) (err error) {
		if o.terms.Deadline, err = unit.ParseDuration(strings.TrimPrefix(text, "+")); err == nil && o.terms.Deadline == 0 {
			return errors.New("it leaves no time; give a duration such as 2h")
		}
		return err
	})
	flags.Func("budget", "let each job that has no budget spend this many `DOLLARS`", into(&o.terms.Budget, unit.ParseMoney))
	flags.Func("max-price", "the bid for a spot machine of each job that has none, in `DOLLARS` an hour", into(&o.terms.MaxPrice, job.ParseMaxPrice))
	flags.Func("goal", "the goal of each job that has none: `cheapest|soonest`", into(&o.terms.Goal, job.ParseGoal))
}

func policyChoices() []string {
	var choices []string
	for slot, names := range policy.Names() {
		for _, name := range names {
			choices = append(choices, slot+"="+name)
		}
	}
	slices.Sort(choices)
	return choices
}

func (o *simOptions) run(cmd *cobra.Command, path string) error {
	// A replay makes much garbage and keeps little. Memory that is never touched costs nothing, and keeps
	// the collector from running every few milliseconds.
	defer runtime.KeepAlive(make([]byte, 16<<20))
	w, s, origin, err := o.read(cmd.Context(), path)
	if err != nil {
		return usage(err)
	}
	if err := w.Supply(path, o.terms); err != nil {
		return usage(err)
	}
	trials, err := o.trials(s)
	if err != nil {
		return usage(err)
	}
	if err := errors.Join(sim.CheckPools(path, w, s), o.checkOut(append([]string{path}, s.Files...), trials)); err != nil {
		return usage(err)
	}
	if err := o.replay(cmd.ErrOrStderr(), w, s, trials); err != nil {
		return err
	}
	for _, note := range s.Notes {
		fmt.Fprintln(cmd.ErrOrStderr(), printable(note))
	}
	for _, note := range slices.Concat(w.Notes, trials[0].notes) {
		fmt.Fprintln(cmd.ErrOrStderr(), printable(path+": "+note))
	}
	var value any = trials
	if o.compare == "" {
		value = trials[0]
	}
	return present(cmd, value, func(out io.Writer) { writeTrials(out, s, origin, trials) })
}

// read returns the workload, the site to replay it on, and where that comes from.
func (o *simOptions) read(ctx context.Context, path string) (w *workload.Workload, s *site.Site, origin string, err error) {
	if o.format == "" && isYAMLName(path) {
		if s, origin, err = o.loadSite(nil); err == nil {
			w, err = readJobFile(ctx, path, s)
		}
	} else if w, err = format.ReadWorkload(path, o.format); err == nil {
		s, origin, err = o.loadSite(w.Site)
	}
	return w, s, origin, err
}

func (o *simOptions) loadSite(described *site.Site) (*site.Site, string, error) {
	options := site.Options{Simulated: true, CheckPolicy: policy.Check}
	switch {
	case o.site != "":
		s, err := site.Load(o.site, options)
		return s, o.site, err
	case described != nil:
		return described, "the workload", nil
	}
	options.Probe = func() (unit.Resources, string) {
		machine := runner.Probe()
		return machine.Size, machine.GPUType
	}
	dir, err := home.Find()
	if err != nil {
		return nil, "", err
	}
	s, err := site.Load(dir.Site(), options)
	if errors.Is(err, fs.ErrNotExist) {
		return site.Local(options), "this machine", nil
	}
	return s, dir.Site(), err
}

func (o *simOptions) trials(s *site.Site) ([]*trial, error) {
	chosen := policy.Defaults()
	maps.Copy(chosen, s.Policy)
	for _, choice := range o.policies {
		slot, names, err := parsePolicies("--policy", choice)
		if err != nil {
			return nil, err
		}
		if chosen[slot] = names[0]; len(names) > 1 {
			return nil, fmt.Errorf("--policy %s names several policies; to set them side by side, use --compare", choice)
		}
	}
	trials := []*trial{{Policy: chosen}}
	if o.compare != "" {
		slot, names, err := parsePolicies("--compare", o.compare)
		if err != nil {
			return nil, err
		}
		trials = nil
		for _, name := range names {
			t := &trial{Name: name, Policy: maps.Clone(chosen)}
			t.Policy[slot], trials = name, append(trials, t)
		}
	}
	for _, t := range trials {
		var err error
		if t.policies, err = policy.Choose(t.Policy); err != nil {
			return nil, err
		}
	}
	return trials, nil
}

// parsePolicies reads SLOT=A,B,C.
func parsePolicies(flag, text string) (slot string, names []string, err error) {
	slot, list, found := strings.Cut(text, "=")
	if !found {
		return "", nil, fmt.Errorf("%s %s: write SLOT=NAME, such as queue=easy", flag, text)
	}
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); !slices.Contains(names, name) {
			names = append(names, name)
		}
		if err := policy.Check(slot, name); err != nil {
			return "", nil, fmt.Errorf("%s: %w", flag, err)
		}
	}
	return slot, names, nil
}

// checkOut returns an error if the schedule would be written over an input, which is often jobs.csv or machines.csv.
func (o *simOptions) checkOut(inputs []string, trials []*trial) error {
	if o.out == "" {
		return nil
	}
	for _, path := range inputs {
		for _, t := range trials {
			for _, file := range sim.Files(filepath.Join(o.out, t.Name)) {
				if sameFile(path, file) {
					return fmt.Errorf("--out %s would overwrite %s; name another folder", o.out, path)
				}
			}
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

func (o *simOptions) replay(stderr io.Writer, w *workload.Workload, s *site.Site, trials []*trial) error {
	meter, total := newMeter(stderr), int64(len(w.Jobs)*len(trials))
	defer meter.close()
	var replayed atomic.Int64
	add := func(jobs int) {
		done := replayed.Add(int64(jobs))
		meter.show(func() string { return fmt.Sprintf("replayed %d of %d jobs (%d%%)", done, total, 100*done/total) })
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, t := range trials {
		group.Go(func() error {
			result := sim.Replay(w, s, t.policies, add)
			t.Summary, t.notes = result.Summary(), result.Notes()
			if o.out == "" {
				return nil
			}
			return result.Write(filepath.Join(o.out, t.Name))
		})
	}
	return group.Wait()
}
