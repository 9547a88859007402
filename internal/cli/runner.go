package cli

import (
	"github.com/spf13/cobra"

	"charter/internal/driver/depot"
)

// newRunnerCommand is how the server starts this binary as a runner, and the runner as a keeper.
func newRunnerCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "runner",
		Hidden:             true,
		DisableFlagParsing: true,
		RunE:               func(_ *cobra.Command, args []string) error { return exitStatus(depot.Main(args)) },
	}
}
