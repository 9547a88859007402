package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"charter/api"
	"charter/client"
)

type shownJob struct {
	*api.JobDetail
	Outputs *api.Outputs `json:"outputs,omitempty"`
}

func newShowCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:               "show JOB",
		Short:             "Describe a job: why it waits, its promise, its plan, its cost and each attempt",
		Args:              oneJob,
		ValidArgsFunction: completeOnce(completeJobs()),
		RunE: withServer(func(cmd *cobra.Command, server *client.Client, args []string) error {
			id, err := parseJobID(args[0])
			if err != nil {
				return err
			}
			method, err := rangeFlag(cmd)
			if err != nil {
				return err
			}
			job := new(shownJob)
			job.JobDetail, err = server.JobWithRange(cmd.Context(), id, method)
			if err == nil && all {
				err = fetchRemainingAttempts(cmd.Context(), server, job.JobDetail)
			}
			if err == nil && job.Cargo != nil && len(job.Output) > 0 {
				job.Outputs, err = server.Outputs(cmd.Context(), id)
			}
			if err != nil {
				return err
			}
			return present(cmd, job, func(w io.Writer) {
				fmt.Fprintln(w, standing(&job.Job))
				writeJobFacts(w, job)
				writeSteps(w, job.Steps)
				writeAttempts(w, job.JobDetail)
			})
		}),
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "list every attempt, however many")
	addRangeFlag(cmd)
	addJSONFlag(cmd)
	return cmd
}

func fetchRemainingAttempts(ctx context.Context, server *client.Client, job *api.JobDetail) error {
	for job.NextAttempts != "" {
		page, err := server.Attempts(ctx, job.ID, job.NextAttempts)
		if err != nil {
			return err
		}
		job.Attempts, job.NextAttempts = append(job.Attempts, page.Attempts...), page.NextAttempts
	}
	return nil
}

func writeJobFacts(w io.Writer, job *shownJob) {
	facts := newFacts()
	addIf := func(known bool, label, value string) {
		if known {
			facts.add(label, value)
		}
	}
	addIf(job.Why != "", "why", job.Why)
	addIf(job.Risk != "", "at risk", job.Risk)
	for _, t := range job.Transfers {
		facts.add("transfer", transferring(t))
	}
	addIf(job.Name != "", "name", job.Name)
	single := job.StepCount == 0
	addIf(single, "command", shellWords(job.Command))
	facts.add("folder", job.Dir)
	if job.Cargo != nil {
		facts.add("sent along", filesOf(job.Cargo.Files, job.Cargo.SizeBytes))
	}
	addIf(len(job.Output) > 0, "output", shellWords(job.Output))
	if job.Outputs != nil {
		facts.add("came back", cameBack(job))
	}
	addIf(job.Setup != "", "setup", job.Setup)
	addIf(job.Image != "", "image", job.Image)
	addIf(job.CheckpointDir != "", "checkpoint", job.CheckpointDir)
	addIf(job.Notify != "", "notify", job.Notify)
	facts.add("kind", job.Kind)
	addIf(single, "needs", taskNeeds(job.Need, job.Nodes))
	addIf(job.Pool != "", "pool", job.Pool)
	addIf(single, "time", timeAllowed(&job.Work))
	addIf(job.Profile != "", "profile", job.Profile)
	addIf(job.Array != "", "array", job.Array)
	addIf(job.Array != "" || !single, "tasks", taskCounts(job.Tasks))
	addIf(len(job.After) > 0, "after", "job "+joined(job.After, ", "))
	addIf(job.Retries > 0, "retries", fmt.Sprint(job.Retries))
	addIf(single, "interrupt", interruptTerms(&job.Job))
	facts.add("submitted", fullMoment(job.Submitted))
	addIf(!job.Start.IsZero(), "not before", fullMoment(job.Start))
	if !job.DoneBy.IsZero() || len(job.Rentals) > 0 || job.Spot != nil {
		addPromise(facts, job.DoneBy, &job.Prospect)
	}
	addPlan(facts, &job.Prospect)
	addIf(!job.Finished.IsZero(), "finished", fullMoment(job.Finished))
	addIf(job.Budget > 0, "may rent", rentalTerms(&job.Job))
	if job.ExpectedCost > 0 && job.NeedsBudget == 0 {
		facts.add("cost", costOf(&job.Job), expectedCost(&job.Prospect))
	} else {
		addIf(job.Budget > 0, "cost", costOf(&job.Job))
	}
	addFinePrint(facts, &job.Prospect, job.Pretended)
	facts.write(w)
}

// rentalTerms gives "amd64, burstable too, for the goal cheapest".
func rentalTerms(job *api.Job) string {
	text := job.Arch + " machines"
	if job.Burstable {
		text += ", burstable too"
	}
	if job.MaxPrice > 0 {
		text += ", on spot below " + exactDollars(job.MaxPrice) + " an hour"
	}
	return text + ", for the goal " + job.Goal
}

func writeSteps(w io.Writer, steps []api.Step) {
	if len(steps) == 0 {
		return
	}
	list := newTable("STEP", "AFTER", "TASKS", "EACH NEEDS", "TIME", "COMMAND")
	list.indent = "  "
	for _, step := range steps {
		list.add(step.Name, cmp.Or(firstFew(step.After), "-"), taskCounts(step.Tasks), taskNeeds(step.Need, step.Nodes),
			timeAllowed(&step.Work), clip(shellWords(step.Command), 48))
	}
	fmt.Fprintln(w)
	list.write(w)
}

// transferring gives "cargo to gpu1: 12MiB of 1.0GiB (1%)".
func transferring(t api.Transfer) string {
	way := cmp.Or(map[string]string{"cargo": "to", "outputs": "from"}[t.What], "on")
	if t.TotalBytes == 0 {
		return fmt.Sprintf("%s %s %s", t.What, way, t.Host)
	}
	return fmt.Sprintf("%s %s %s: %s", t.What, way, t.Host, portion(t.DoneBytes, t.TotalBytes))
}

func cameBack(job *shownJob) string {
	files := filesOf(job.Outputs.Files, job.Outputs.SizeBytes)
	switch {
	case job.Outputs.Manifest == "":
		return whyNoOutputs(&job.Job)
	case job.Outputs.KeptUntil.IsZero():
		return fmt.Sprintf("%s, kept for 'charter fetch %d'", files, job.ID)
	}
	return fmt.Sprintf("%s, fetched, and kept until %s", files, fullMoment(job.Outputs.KeptUntil))
}

func timeAllowed(job *api.Work) string {
	text := "no limit"
	if job.TimeSeconds > 0 {
		text = "at most " + seconds(job.TimeSeconds)
	}
	if job.EstimateSeconds > 0 {
		text += ", estimated " + seconds(job.EstimateSeconds)
	}
	return text
}

// taskCounts gives "100: 60 done, 8 running, 32 waiting".
func taskCounts(tasks api.TaskCounts) string {
	var parts []string
	for _, part := range []struct {
		n     int
		state api.State
	}{
		{tasks.Done, api.Done}, {tasks.Failed, api.Failed}, {tasks.Cancelled, api.Cancelled},
		{tasks.Running, api.Running}, {tasks.Waiting, api.Waiting},
	} {
		if part.n > 0 {
			parts = append(parts, fmt.Sprint(part.n, " ", part.state))
		}
	}
	return fmt.Sprintf("%d: %s", tasks.Total, strings.Join(parts, ", "))
}

func writeAttempts(w io.Writer, job *api.JobDetail) {
	if len(job.Attempts)+len(job.Running) == 0 {
		return
	}
	list := newTable("TASK", "ATTEMPT", "HOSTS", "BEGAN", "RAN", "CPU", "MEMORY", "EXIT", "OUTCOME")
	list.indent = "  "
	task := func(step, index int) string {
		switch {
		case len(job.Steps) == 0:
			return fmt.Sprint(index)
		case job.Steps[step].Array == "":
			return job.Steps[step].Name
		}
		return fmt.Sprint(job.Steps[step].Name, " ", index)
	}
	for _, a := range job.Attempts {
		ran, exit := "-", "-"
		if !a.Began.IsZero() && !a.Ended.IsZero() {
			ran = length(a.Ended.Sub(a.Began))
		}
		if a.ExitCode >= 0 {
			exit = fmt.Sprint(a.ExitCode)
		}
		list.add(task(a.Step, a.Task), fmt.Sprint(a.Attempt), firstFew(a.Hosts), momentOr(a.Began, "-"), ran,
			seconds(a.CPUSeconds), size(a.PeakMemoryBytes), exit, outcome(&a))
	}
	for _, r := range job.Running {
		ran := "-"
		if !r.Began.IsZero() {
			ran = length(time.Since(r.Began).Round(time.Second))
		}
		list.add(task(r.Step, r.Task), fmt.Sprint(r.Attempt), firstFew(r.Hosts), momentOr(r.Began, "-"), ran, "-", "-", "-", doing(&r))
	}
	fmt.Fprintln(w)
	list.write(w)
	if job.NextAttempts != "" {
		fmt.Fprintf(w, "  more attempts have ended; 'charter show --all %d' lists them\n", job.ID)
	}
}

// firstFew lists names, or the first few of many.
func firstFew(names []string) string {
	const most = 3
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ","), len(names)-most+1)
	}
	return strings.Join(names, ",")
}
