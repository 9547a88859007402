package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"charter/api"
	"charter/client"
	"charter/internal/home"
	"charter/internal/server"
)

type quoteOptions struct {
	frontier bool
	site     string
}

func newQuoteCommand() *cobra.Command {
	var o quoteOptions
	cmd := describesJob(&cobra.Command{
		Use:   "quote",
		Short: "Ask what submit would answer, and book nothing",
		Long:  "Ask what submit would answer, and book nothing.\n\n" + kindsOfJob,
		Example: `  charter quote --array 1-100 --time 30m --deadline +6h --budget 5 -- ./blast.sh
  charter quote --frontier --site examples/cloud.yaml --array 1-100 --time 30m -- ./blast.sh`,
		RunE: o.run,
	})
	cmd.Flags().BoolVar(&o.frontier, "frontier", false, "list deadlines with the least budget for each; needs neither of those flags")
	cmd.Flags().StringVar(&o.site, "site", "", "ask no server, and answer for the site in `FILE` as if it were idle")
	completeFlag(cmd, "site", completeYAMLFiles)
	return cmd
}

func (o *quoteOptions) run(cmd *cobra.Command, args []string) error {
	job, err := readDraft(cmd, args) // which also reads the flags that follow a job file
	if err != nil {
		return err
	}
	if cmd.Flags().Changed("site") {
		answer, err := job.ask(cmd.Context(), o.askSite)
		if err != nil {
			return inTermsOf(cmd, err)
		}
		return o.present(cmd, answer, job)
	}
	return withServer(func(cmd *cobra.Command, server *client.Client, _ []string) error {
		ask := server.Quote
		if o.frontier {
			ask = server.Frontier
		}
		answer, err := job.send(cmd, server, ask)
		if err != nil {
			return err
		}
		if o.frontier && len(answer.Offers) > 0 {
			defer warnOfChangedSite(cmd, server)
		}
		return o.present(cmd, answer, job)
	})(cmd, args)
}

func (o *quoteOptions) askSite(_ context.Context, r api.JobRequest) (*api.Answer, error) {
	if o.site == "" {
		return nil, usagef("--site: %w", errEmptyValue)
	}
	dir, err := home.Find()
	if err != nil {
		return nil, err
	}
	s, _, err := server.LoadSite(dir, o.site)
	if err != nil {
		return nil, usage(err)
	}
	r.Away = false
	return server.QuoteOn(dir, s, r, o.frontier)
}

func (o *quoteOptions) present(cmd *cobra.Command, answer *api.Answer, job *draft) error {
	if o.frontier && len(answer.Offers) > 0 {
		return present(cmd, answer, func(w io.Writer) { writeFrontier(w, answer) })
	}
	return presentAnswer(cmd, answer, &job.JobRequest, func(w io.Writer) {
		fmt.Fprintln(w, "would be accepted; nothing is booked")
		writeTerms(w, answer, &job.JobRequest)
	})
}

func writeFrontier(w io.Writer, answer *api.Answer) {
	list, now := newTable("DONE IN", "AT MOST", "FLAGS"), time.Now()
	for _, offer := range answer.Offers {
		list.add(length(offer.Fields.Deadline.Sub(now).Round(time.Minute)), "$"+cmp.Or(offer.Fields.Budget, "0.00"),
			shellWords(inLocalTime(offer.Flags, now)))
	}
	list.write(w)
	if answer.Pretended {
		fmt.Fprintln(w, rehearsalNote)
	}
}
