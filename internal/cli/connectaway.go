package cli

import (
	"os"

	"github.com/spf13/cobra"

	"charter/internal/home"
	"charter/internal/launch"
	"charter/internal/probe"
)

// serverVariable is the default of --server.
const serverVariable = "CHARTER_SERVER"

func addServerFlag(root *cobra.Command) {
	root.PersistentFlags().String("server", "", "use the server at `ssh://HOST` (default $"+serverVariable+", or this machine's)")
}

// serverURL returns where the server is, which is empty for this machine, and what says so.
func serverURL(cmd *cobra.Command) (url, source string) {
	if flag := cmd.Flag("server"); flag != nil && flag.Changed {
		return flag.Value.String(), "--server"
	}
	return os.Getenv(serverVariable), serverVariable
}

// away reports whether the server is on another machine, and so sees none of this one's files.
func away(cmd *cobra.Command) bool {
	url, _ := serverURL(cmd)
	return url != ""
}

// needsOwnMachine is the error for a command that works on the server's files, if those are away.
func needsOwnMachine(cmd *cobra.Command) error {
	if url, source := serverURL(cmd); url != "" {
		return usagef("%s is %s, but '%s' works on this machine's files; run it there, or add --server=''", source, url, cmd.CommandPath())
	}
	return nil
}

// newRelayCommand is what a client with --server runs on the server's machine.
func newRelayCommand() *cobra.Command {
	return &cobra.Command{
		Use:    launch.RelayCommand,
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			dir := home.Dir(args[0])
			if dir == "" {
				if dir, err = home.Find(); err != nil {
					return err
				}
			}
			return launch.Relay(dir)
		},
	}
}

// newProbeCommand is what charter runs on a host to learn its size.
func newProbeCommand() *cobra.Command {
	return &cobra.Command{
		Use:    probe.Command,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := probe.Here()
			if err != nil {
				return err
			}
			return printJSON(cmd.OutOrStdout(), report)
		},
	}
}
