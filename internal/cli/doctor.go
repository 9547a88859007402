package cli

import (
	"io"

	"github.com/spf13/cobra"

	"charter/internal/cli/doctor"
	"charter/internal/home"
)

func newDoctorCommand() *cobra.Command {
	var sitePath string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the site file and the server against the real world",
		Long: `Check the state folder, the site file and the server against this machine, and say
which limits can be enforced here. This starts no server. It connects to each SSH host,
and copies the runner there if it is missing.
The exit code is 1 if there is a problem; warnings do not count.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if sitePath == "" {
				if err := needsOwnMachine(cmd); err != nil {
					return err
				}
			}
			dir, err := home.Find()
			if err != nil {
				return err
			}
			findings := doctor.Examine(cmd.Context(), dir, sitePath, version())
			err = present(cmd, findings, func(w io.Writer) {
				list := newTable()
				for _, finding := range findings {
					list.add(string(finding.Level), finding.Subject, finding.Detail)
				}
				list.write(w)
			})
			if err == nil && findings.HasProblem() {
				return exitStatus(exitFailure)
			}
			return err
		},
	}
	addSiteFlag(cmd, &sitePath)
	addJSONFlag(cmd)
	return cmd
}
