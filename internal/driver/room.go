package driver

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"charter/internal/driver/depot"
	"charter/internal/job"
	"charter/internal/runner"
	"charter/internal/unit"
)

// fileOverhead allows for the rest of a file's last block.
const fileOverhead = 4 << 10

// vetoIfTooLarge returns nil unless a folder's own size is why it could not be brought. What had arrived of it
// has been removed by now.
func (v *visit) vetoIfTooLarge(c *depot.Client, folder *job.Cargo, failure error) *runner.Veto {
	if !depot.LacksRoom(failure) {
		return nil
	}
	status, err := c.Status(v.ctx)
	if err != nil {
		return nil
	}
	return tooLarge(folder, status)
}

// tooLarge leaves the fault with a host whose disk is full even without the folder, or ought to have held it.
func tooLarge(folder *job.Cargo, host depot.Status) *runner.Veto {
	need := 2*folder.Size + unit.Bytes(folder.Files)*fileOverhead // in the store, and checked out
	if host.Unfit != "" || need <= host.Free {
		return nil
	}
	return &runner.Veto{ExitCode: runner.ExitCannotRun, Detail: fmt.Sprintf(
		"the job's folder does not fit: it needs about %s, twice its size, and %s is free",
		humanize.IBytes(uint64(need)), humanize.IBytes(uint64(host.Free)))}
}
