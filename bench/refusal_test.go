package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"charter/api"
	"charter/e2e/rig"
)

// BenchmarkRefusal times a search that ends in a refusal, with its offers, among 10,000 open promises; the
// target is 1000 ms. It sets the time to submit and run a small job meanwhile beside that with no search.
func BenchmarkRefusal(b *testing.B) {
	binary := rig.Build(b)
	for _, exclusive := range []bool{true, false} {
		b.Run(fmt.Sprint("exclusive=", exclusive), func(b *testing.B) {
			site := "pools:\n  lab: {hosts: 64, cpus: 4, memory: 16G, gpus: 0, exclusive: %t}\n  spare: {hosts: [s], cpus: 1, gpus: 0}\n"
			r := rig.New(b, binary, fmt.Sprintf(site, exclusive))
			must(b, commands(r, "ls")())
			c, opens := r.Client(), time.Now().Add(24*time.Hour)
			random := rand.New(rand.NewPCG(1, 0))
			lease := func(nodes int, length time.Duration, deadline time.Time) api.JobRequest {
				return api.JobRequest{
					Command: []string{"true"}, Dir: "/", Pool: "lab", Nodes: nodes, CPUs: fmt.Sprint(2 + random.IntN(3)),
					Time: length.String(), Start: opens, Deadline: deadline, Interrupt: "checkpoint", TrustCheckpoint: true,
				}
			}
			// Each deadline is a little after where the work so far would end, so that all of them can move.
			for promises, end := 0, opens; promises < 10_000; {
				nodes, length := 1<<random.IntN(5), time.Duration(10+random.IntN(240))*time.Minute
				deadline := end.Add(12 * time.Hour)
				answer, err := c.Submit(b.Context(), lease(nodes, length, deadline.Add(time.Until(deadline)/19)))
				if must(b, err); answer.Accepted {
					promises++
				}
				end = end.Add(length * time.Duration(nodes) / 60)
			}

			var refusals []float64
			refuse := func() error {
				began := time.Now()
				answer, err := c.Quote(b.Context(), lease(48, 60*time.Hour, opens.Add(10*24*time.Hour)))
				if refusals = append(refusals, time.Since(began).Seconds()*1000); err == nil && (answer.Accepted || len(answer.Offers) == 0) {
					return fmt.Errorf("want a refusal with offers, got %+v", answer)
				}
				return err
			}
			runSmall := func() float64 {
				began := time.Now()
				answer, err := c.Submit(b.Context(), api.JobRequest{Command: []string{"true"}, Dir: "/", Pool: "spare", Time: "1m", Now: true})
				must(b, err)
				_, err = c.Wait(b.Context(), answer.ID)
				must(b, err)
				return time.Since(began).Seconds() * 1000
			}
			compareMeasures(b, func() float64 {
				var search errgroup.Group
				search.Go(refuse)
				took := runSmall()
				must(b, search.Wait())
				return took
			}, runSmall)
			b.ReportMetric(median(refusals), "refusal-ms")
			b.ReportMetric(slices.Max(refusals), "worst-refusal-ms")
		})
	}
}
