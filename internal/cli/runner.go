package cli

import (
	"github.com/spf13/cobra"

	"charter/internal/runner"
)

// newRunnerCommand is how the server starts this binary as a runner, and the runner as a keeper.
func newRunnerCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "runner",
		Hidden:             true,
		DisableFlagParsing: true,
		RunE:               func(_ *cobra.Command, args []string) error { return exitStatus(runner.Main(args)) },
	}
}
