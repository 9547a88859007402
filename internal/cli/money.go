package cli

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"charter/api"
	"charter/client"
	"charter/internal/unit"
)

// dollars gives an amount to the cent, or more finely if it is under ten cents: $12.50, $0.0042.
func dollars(amount float64) string {
	if amount >= 0.1 {
		return fmt.Sprintf("$%.2f", amount)
	}
	return exactDollars(math.Round(amount*1e4) / 1e4)
}

// exactDollars is for a cap, which must not be rounded.
func exactDollars(amount float64) string {
	return unit.Money(math.Round(amount * float64(unit.Dollar))).String()
}

// pretendedIf marks the money of a rehearsal.
func pretendedIf(pretended bool, money string) string {
	if pretended {
		return strings.TrimSpace(money + " (pretended)")
	}
	return money
}

// costOf gives "$0.52 of $2.00".
func costOf(job *api.Job) string {
	return pretendedIf(job.Pretended, dollars(job.Cost)+" of "+exactDollars(job.Budget))
}

// watchBudgets tells the user each time that one of some jobs runs out of money, until stop is called.
// Nothing else would end the wait for it.
func watchBudgets(cmd *cobra.Command, server *client.Client, ids ...int64) (stop func()) {
	ctx, cancel := context.WithCancel(cmd.Context())
	toldOf := map[int64]float64{} // the budget that each job had then
	look := func(id int64) (last bool) {
		job, err := server.Job(ctx, id)
		if err == nil && job.NeedsBudget > 0 && job.Budget != toldOf[id] {
			toldOf[id] = job.Budget
			cmd.PrintErrln(printable(because(fmt.Sprintf("job %d is out of money", id), job.Why)))
		}
		return err == nil && (job.Budget == 0 || job.State.Final())
	}
	var watching sync.WaitGroup
	watching.Go(func() {
		for left := slices.Clone(ids); len(left) > 0; left = slices.DeleteFunc(left, look) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(2 * time.Second):
			}
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}
