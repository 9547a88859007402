package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"charter/api"
)

// presentAnswer prints a yes through accepted, or a no with its offers, which is then the command's error.
// asked holds the moments of the request, to show how they were understood.
func presentAnswer(cmd *cobra.Command, answer *api.Answer, asked *api.JobRequest, accepted func(io.Writer)) error {
	if answer.Accepted {
		return present(cmd, answer, accepted)
	}
	if err := present(cmd, answer, func(w io.Writer) { writeRefusal(w, answer, asked) }); err != nil {
		return err
	}
	return exitStatus(exitRefused)
}

func writeRefusal(w io.Writer, answer *api.Answer, asked *api.JobRequest) {
	fmt.Fprintln(w, "refused:", printable(answer.Reason))
	facts := newFacts()
	addStart(facts, asked)
	if !asked.Deadline.IsZero() {
		facts.add("deadline", fullMoment(asked.Deadline))
	}
	for i, offer := range answer.Offers {
		facts.add(fmt.Sprint("offer ", i+1), shellWords(inLocalTime(offer.Flags, time.Now())))
	}
	if answer.Pretended {
		facts.add("note", rehearsalNote)
	}
	facts.write(w)
}

// writeTerms prints what a yes promises.
func writeTerms(w io.Writer, answer *api.Answer, asked *api.JobRequest) {
	facts := newFacts()
	addStart(facts, asked)
	if len(asked.After) > 0 {
		facts.add("after", "job "+joined(asked.After, ", "))
	}
	addPromise(facts, answer.DoneBy, &answer.Prospect)
	switch {
	case answer.AtMost == nil:
	case *answer.AtMost > 0:
		facts.add("at most", exactDollars(*answer.AtMost), expectedCost(&answer.Prospect))
	case asked.Budget != "" && slices.ContainsFunc(asked.AllSteps(), func(s api.StepRequest) bool { return s.Time == "" }):
		facts.add("at most", exactDollars(0), "nothing is rented for a job with no --time")
	case asked.Budget != "":
		facts.add("at most", exactDollars(0), "nothing is rented for it")
	}
	addPlan(facts, &answer.Prospect)
	if answer.Cargo != nil {
		facts.add("sent along", filesOf(answer.Cargo.Files, answer.Cargo.SizeBytes))
		if len(asked.Outputs()) == 0 {
			facts.add("comes back", "from other machines, only its logs; name the files that it writes with --output")
		}
	}
	if answer.Spot != nil && answer.ID != 0 {
		answer.Notes = append(answer.Notes, awakeNote)
	}
	addFinePrint(facts, &answer.Prospect, answer.Pretended)
	facts.write(w)
}

// newFacts returns a table for the labelled lines under a headline.
func newFacts() *table { return &table{indent: "  "} }

func addStart(facts *table, asked *api.JobRequest) {
	if !asked.At.IsZero() {
		facts.add("start at", fullMoment(asked.At))
	}
	if !asked.Start.IsZero() {
		facts.add("not before", fullMoment(asked.Start))
	}
}

func addPromise(facts *table, doneBy time.Time, p *api.Prospect) {
	switch expected := expectedFinish(p); {
	case !doneBy.IsZero():
		facts.add("done by", fullMoment(doneBy), expected)
	case p.Spot != nil && p.Spot.Alone:
		facts.add("promise", "none: spot alone", expected)
	case p.Spot != nil || expected != "":
		facts.add("promise", "none", expected)
	default:
		facts.add("promise", "none: it is best-effort, and runs when there is room")
	}
}

// inLocalTime rewrites the moments among an offer's flags in the shortest local form that reads back the same.
func inLocalTime(flags []string, now time.Time) []string {
	flags = slices.Clone(flags)
	for i, flag := range flags {
		t, err := time.Parse(time.RFC3339, flag)
		if err != nil {
			continue
		}
		t = t.In(now.Location())
		readsBack := func(layout string) string {
			if read, err := parseMoment(t.Format(layout), now); err != nil || !read.Equal(t) {
				return ""
			}
			return t.Format(layout)
		}
		flags[i] = cmp.Or(readsBack(clockLayout(t)), readsBack(time.DateOnly+" "+clockLayout(t)), flag)
	}
	return flags
}
