package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"charter/internal/home"
	"charter/internal/runner"
	"charter/internal/site"
)

// siteTemplate takes a machine's CPUs, memory and GPUs. What is commented out has its default value.
const siteTemplate = `# The hosts that charter may use, and the rules for using them.
# After an edit, check this file with 'charter doctor' and apply it with 'charter serve --stop'.

pools:
  local:
    driver: local
    hosts: [localhost]
    # What jobs may take of each host. Lower these to keep some for yourself.
    cpus: %s
    memory: %s
    gpus: %s
    # exclusive: false   # true gives each task a whole host

# grace: 5s              # between TERM and KILL
# margin: 5%%             # left free before a deadline
`

func describeMachine(machine runner.Machine) []byte {
	return fmt.Appendf(nil, siteTemplate, machine.Size.CPUs, machine.Size.Memory, site.GPUSetting(machine.GPUType, machine.Size.GPUs))
}

func newInitCommand() *cobra.Command {
	var (
		edit  siteEdit
		hosts []string
		force bool
	)
	cmd := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a site file that describes this machine, and SSH hosts",
		Long: `Write a site file that describes this machine and each --host, for you to edit. Without
FILE it is site.yaml in the state folder, where the server looks for it.`,
		Example:           `  charter init --host gpu1 --host alice@gpu2:2222`,
		Args:              atMostOne("file"),
		ValidArgsFunction: completeOnce(completeYAMLFiles),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if edit.dir, err = home.Find(); err != nil {
				return err
			}
			if edit.path, err = initTarget(cmd, edit.dir, args); err != nil {
				return err
			}
			machine := runner.Probe()
			edit.text = describeMachine(machine)
			if err := edit.addHosts(cmd.Context(), hosts); err != nil {
				return err
			}
			if err := writeSiteFile(edit.path, edit.text, force); err != nil {
				return err
			}
			return present(cmd, written{edit.path, edit.added}, func(w io.Writer) {
				fmt.Fprintln(w, printable("wrote "+edit.path+": "+describeSize(machine.Size, machine.GPUType)))
				edit.writeAdded(w)
			})
		},
	}
	cmd.Flags().StringSliceVar(&hosts, "host", nil, "also describe the SSH host `NAME`; may be repeated")
	edit.addConfigFlag(cmd)
	cmd.Flags().BoolVar(&force, "force", false, "replace the file if it exists")
	addJSONFlag(cmd)
	return cmd
}

// written is what init did.
type written struct {
	Site  string      `json:"site"`
	Hosts []addedHost `json:"hosts,omitempty"`
}

func initTarget(cmd *cobra.Command, dir home.Dir, args []string) (string, error) {
	if len(args) > 0 {
		return args[0], nil
	}
	if err := needsOwnMachine(cmd); err != nil {
		return "", err
	}
	return dir.Site(), dir.Create()
}

func writeSiteFile(path string, text []byte, replace bool) error {
	ifExists := os.O_EXCL
	if replace {
		ifExists = os.O_TRUNC
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|ifExists, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return usagef("%s exists; edit it, or replace it with --force", path)
	} else if err != nil {
		return usagef("cannot write the site file: %w", err)
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}
