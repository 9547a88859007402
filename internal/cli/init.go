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

func newInitCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a site file that describes this machine",
		Long: `Write a site file that describes this machine, for you to edit. Without FILE it is
site.yaml in the state folder, where the server looks for it.`,
		Args:              atMostOne("file"),
		ValidArgsFunction: completeOnce(completeYAMLFiles),
		RunE: func(cmd *cobra.Command, args []string) error {
			path, err := initTarget(args)
			if err != nil {
				return err
			}
			machine := runner.Probe()
			if err := writeSiteFile(path, machine, force); err != nil {
				return err
			}
			return present(cmd, map[string]string{"site": path}, func(w io.Writer) {
				fmt.Fprintln(w, printable("wrote "+path+": "+describeSize(machine.Size, machine.GPUType)))
			})
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace the file if it exists")
	addJSONFlag(cmd)
	return cmd
}

func initTarget(args []string) (string, error) {
	if len(args) > 0 {
		return args[0], nil
	}
	dir, err := home.Find()
	if err != nil {
		return "", err
	}
	return dir.Site(), dir.Create()
}

func writeSiteFile(path string, machine runner.Machine, replace bool) error {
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
	gpus := fmt.Sprint(machine.Size.GPUs)
	if machine.GPUType != "" {
		gpus = fmt.Sprintf("%q", machine.GPUType+":"+gpus)
	}
	_, err = fmt.Fprintf(file, siteTemplate, machine.Size.CPUs, machine.Size.Memory, gpus)
	return errors.Join(err, file.Close())
}
