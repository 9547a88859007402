package cli

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"charter/client"
	"charter/internal/home"
	"charter/internal/server"
)

// idleExit is how long a server that a client started stays with nothing to do.
const idleExit = 10 * time.Minute

func newServeCommand() *cobra.Command {
	var (
		config           server.Config
		stop, background bool
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the server in the foreground, or stop it",
		Long: `Run the server in the foreground. This is optional: a command that finds no server
starts one in the background, which leaves when it is idle.

Ctrl-C or --stop ends the server. Running tasks go on, and the next server adopts
them; nothing new starts until then.`,
		Example: `  charter serve --site lab.yaml
  charter serve --stop`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if stop {
				return stopServer(cmd)
			}
			if background {
				config.IdleExit = idleExit
			} else if err := needsOwnMachine(cmd); err != nil {
				return err
			}
			if config.Home, err = home.Find(); err != nil {
				return err
			}
			return serve(cmd, config)
		},
	}
	addSiteFlag(cmd, &config.SitePath)
	cmd.Flags().BoolVar(&stop, "stop", false, "end the running server and its idle runner")
	cmd.Flags().BoolVar(&config.ForgetMissingHosts, "forget-missing-hosts", false,
		"fail the jobs that were running on hosts which the site no longer has")
	cmd.Flags().BoolVar(&background, "background", false, "leave when idle, as a server that a client starts does")
	cmd.Flag("background").Hidden = true
	cmd.MarkFlagsMutuallyExclusive("stop", "site")
	cmd.MarkFlagsMutuallyExclusive("stop", "forget-missing-hosts")
	addJSONFlag(cmd)
	return cmd
}

func addSiteFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "site", "", "read the site from `FILE` (default site.yaml in the state folder)")
	completeFlag(cmd, "site", completeYAMLFiles)
}

func serve(cmd *cobra.Command, config server.Config) error {
	ctx, stopListening := untilInterrupted(cmd.Context())
	defer stopListening()

	config.Version = version()
	config.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	if wantsJSON(cmd) {
		config.Log = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
	}
	return blameSite(server.Run(ctx, config), config.Home, config.SitePath)
}

// stopped is what serve --stop did.
type stopped struct {
	Stopped    bool `json:"stopped"` // false if there was no server
	Unfinished int  `json:"unfinished"`
	Machines   int  `json:"machines"` // rented ones that are not gone
}

func stopServer(cmd *cobra.Command) error {
	route, err := findRoute(cmd)
	if err != nil {
		return err
	}
	defer route.close()
	running := client.New(route.dial)
	defer running.Close()
	status, err := running.Stop(cmd.Context())
	if errors.Is(err, client.ErrNoServer) {
		return present(cmd, stopped{}, func(w io.Writer) { fmt.Fprintln(w, "no server is running") })
	} else if err != nil {
		return err
	}
	result := stopped{Stopped: true, Unfinished: status.Waiting + status.Running, Machines: status.Machines}
	return present(cmd, result, func(w io.Writer) {
		fmt.Fprintln(w, "the server has stopped")
		if result.Unfinished > 0 {
			fmt.Fprintf(w, "%s unfinished: running tasks go on, but no more start until a command starts the next server\n",
				count(result.Unfinished, "job"))
		}
		if result.Machines > 0 {
			fmt.Fprintf(w, "%s rented: until the next server starts, each runs on until its funding ends\n", count(result.Machines, "machine"))
		}
	})
}
