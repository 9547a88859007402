// Package cli is the charter command. Each subcommand has a file of its own, and reaches the server
// only through the public client.
package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// Main runs charter with the arguments that follow the program's name, and returns its exit code.
func Main(args []string) int {
	root := newRootCommand()
	root.SetArgs(args)

	// Cobra's own complaints have no type. They are the errors that come before a command begins.
	begun := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmd.ValidateRequiredFlags(); err != nil {
			return err
		}
		err := cmd.ValidateFlagGroups()
		begun = err == nil
		return err
	}
	cmd, err := root.ExecuteC()
	if err != nil && !begun {
		err = usage(fmt.Errorf("%w\nsee '%s --help'", err, cmd.CommandPath()))
	}
	return report(os.Stderr, err)
}

func newRootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "charter",
		Short: "A batch scheduler that answers before it runs",
		Long: `charter runs batch jobs, and says beforehand when they will be done, and for at
most how much. If it cannot do that it refuses, and offers the nearest terms that it can keep.`,
		Example:       `  charter run --time 1m --deadline +5m -- sh -c 'echo hello'`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	addGroup(root, "Start jobs:", newRunCommand(), newSubmitCommand(), newQuoteCommand())
	addGroup(root, "Follow and change jobs:",
		newLsCommand(), newShowCommand(), newLogsCommand(), newWaitCommand(), newFetchCommand(), newCancelCommand(), newExtendCommand())
	addGroup(root, "Run the site:", newCalendarCommand(), newHostsCommand(), newSpendCommand(), newServeCommand(), newInitCommand(), newDoctorCommand())
	addGroup(root, "Try things out:", newSimCommand(), newPricesCommand())
	root.AddCommand(newRunnerCommand(), newProbeCommand(), newRelayCommand())
	addServerFlag(root)
	return root
}

// addGroup adds commands to root, under one heading in its help.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}
