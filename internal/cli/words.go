package cli

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/mattn/go-runewidth"

	"charter/api"
	"charter/internal/job"
	"charter/internal/unit"
)

// fullMoment gives t in the user's zone, leaving no doubt: "Fri 8 Jan 09:00 CET".
func fullMoment(t time.Time) string {
	t = t.Local()
	return t.Format(dateLayout(t) + " " + clockLayout(t) + " MST")
}

// moment gives t in the user's zone, without the date if that is today's.
func moment(t time.Time) string {
	t = t.Local()
	if t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format(clockLayout(t))
	}
	return t.Format(dateLayout(t) + " " + clockLayout(t))
}

func dateLayout(t time.Time) string {
	if t.Year() == time.Now().Year() {
		return "Mon 2 Jan"
	}
	return "Mon 2 Jan 2006"
}

func clockLayout(t time.Time) string {
	if t.Second() == 0 {
		return "15:04"
	}
	return time.TimeOnly
}

// momentOr is moment, or absent for the zero time.
func momentOr(t time.Time, absent string) string {
	if t.IsZero() {
		return absent
	}
	return moment(t)
}

func period(start, end time.Time) string {
	if end.IsZero() {
		return "from " + moment(start) + ", with no end"
	}
	return moment(start) + " to " + moment(end)
}

// length gives a duration as a user would type it, to the second once it is a minute or more.
func length(d time.Duration) string { return seconds(d.Seconds()) }

func seconds(s float64) string {
	if s >= time.Minute.Seconds() {
		s = math.Round(s)
	}
	return unit.Duration(math.Round(s * 1000)).String()
}

// size gives a measured amount of memory, rounded.
func size(bytes int64) string { return strings.ReplaceAll(humanize.IBytes(uint64(bytes)), " ", "") }

func number(n float64) string { return humanize.FtoaWithDigits(n, 3) }

func count(n int, noun string) string { return english.Plural(n, noun, "") }

// taskNeeds gives "4 nodes of 2 CPUs, 16GiB, 1 GPU (V100)".
func taskNeeds(each api.Resources, nodes int) string {
	text := describeSize(unit.Resources{
		CPUs:   unit.CPUs(math.Round(each.CPUs * float64(unit.CPU))),
		Memory: unit.Bytes(each.MemoryBytes),
		GPUs:   each.GPUs,
	}, each.GPUType)
	if nodes > 1 {
		return fmt.Sprintf("%d nodes of %s", nodes, text)
	}
	return text
}

func describeSize(size unit.Resources, gpuType string) string {
	if gpuType == "" {
		return size.String()
	}
	return size.String() + " (" + gpuType + ")"
}

var bareWord = regexp.MustCompile(`^[\pL\pN_@%+=:,./-]+$`)

// shellWords joins arguments as they would be typed in a shell.
func shellWords(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		if words[i] = arg; !bareWord.MatchString(arg) {
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// clip makes s printable, and at most width columns wide.
func clip(s string, width int) string { return runewidth.Truncate(printable(s), width, "...") }

// title is what a job goes by in a list: its name, or else its command.
func title(job *api.Job) string {
	if job.Name != "" {
		return job.Name
	}
	if job.StepCount > 0 {
		return count(job.StepCount, "step")
	}
	return shellWords(job.Command)
}

// state is a job's state, which tells a job that is being cancelled from one that runs on.
func state(job *api.Job) string {
	if job.Stopping && !job.State.Final() {
		return "stopping"
	}
	return string(job.State)
}

// standing gives "job 7 failed: exit code 2".
func standing(job *api.Job) string {
	return printable(because(fmt.Sprintf("job %d %s", job.ID, state(job)), job.Reason))
}

// reckoning is standing, with the cost of a job that has any.
func reckoning(job *api.Job) string {
	if job.Cost == 0 {
		return standing(job)
	}
	return standing(job) + "; it has cost " + costOf(job)
}

// outcome says how an attempt ended.
func outcome(attempt *api.Attempt) string {
	if attempt.Outcome == string(job.Interrupted) {
		return attempt.Outcome + " " + describeInterruption(attempt)
	}
	return because(attempt.Outcome, attempt.Detail)
}

func because(fact, reason string) string {
	if reason == "" {
		return fact
	}
	return fact + ": " + reason
}

func joined[T any](values []T, separator string) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = fmt.Sprint(value)
	}
	return strings.Join(texts, separator)
}
