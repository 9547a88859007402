package plan_test

import (
	"testing"

	"charter/internal/job"
	"charter/internal/plan"
	"charter/internal/site"
)

func TestAStepWithoutItsFolderStaysOffHostsAddedLater(t *testing.T) {
	step := &job.Step{Tied: true, SeenBy: []string{"nfs"}}
	for pool, want := range map[*site.Pool]bool{
		{Name: "here", Driver: site.LocalDriver}: true,
		{Name: "nfs", Driver: site.SSHDriver}:    true,
		{Name: "new", Driver: site.SSHDriver}:    false,
	} {
		if plan.Allows(pool, step) != want || !plan.Allows(pool, &job.Step{}) {
			t.Errorf("pool %s: want %t for the tied step, and true for one with cargo", pool.Name, want)
		}
	}
}
