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
	return tooLarge(folder, status, depot.OverQuota(failure))
}

// tooLarge leaves the fault with a host whose disk or quota is full even without the folder, or ought to have held it.
func tooLarge(folder *job.Cargo, host depot.Status, overQuota bool) *runner.Veto {
	need := 2*folder.Size + unit.Bytes(folder.Files)*fileOverhead // in the store, and checked out
	room := humanize.IBytes(uint64(host.Free)) + " is free"
	switch {
	case host.Unfit != "":
		return nil
	case overQuota:
		room = "the disk quota leaves less"
	case need <= host.Free:
		return nil
	}
	return &runner.Veto{ExitCode: runner.ExitCannotRun, Detail: fmt.Sprintf(
		"the job's folder does not fit: it needs about %s, twice its size, and %s", humanize.IBytes(uint64(need)), room)}
}
