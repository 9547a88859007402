package cli

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"

	"github.com/spf13/cobra"

	"charter/api"
	"charter/client"
	"charter/internal/home"
	"charter/internal/launch"
	"charter/internal/server"
	"charter/internal/unit"
)

// route is the way to a command's server.
type route struct {
	dial   client.Dialer // to one that is running
	launch client.Dialer // to one that it starts if need be
	close  func()
}

func findRoute(cmd *cobra.Command) (route, error) {
	if url, source := serverURL(cmd); url != "" {
		there, err := launch.NewAway(url)
		if err != nil {
			return route{}, usagef("%s: %w", source, err)
		}
		return route{there.Dial, there.Launch, there.Close}, nil
	}
	dir, err := home.Find()
	start := launch.Dialer(dir)
	return route{dir.Dial, func(ctx context.Context) (net.Conn, error) {
		conn, err := start(ctx)
		return conn, blameSite(err, dir, "")
	}, func() {}}, err
}

// action is the work of a command that needs a server.
type action func(cmd *cobra.Command, server *client.Client, args []string) error

// withServer turns act into a command's RunE. A server is started by act's first call, if none is running.
func withServer(act action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		route, err := findRoute(cmd)
		if err != nil {
			return err
		}
		defer route.close()
		connected := client.New(route.launch)
		defer connected.Close()
		err = act(cmd, connected, args)
		if errors.Is(err, exitStatus(exitRefused)) {
			warnOfChangedSite(cmd, connected)
			warnOfDownHosts(cmd, connected)
		}
		return inTermsOf(cmd, err)
	}
}

// warnOfChangedSite is for answers that would puzzle a user who has just edited the site file, or
// has a host that was never reached.
func warnOfChangedSite(cmd *cobra.Command, connected *client.Client) {
	if status, err := connected.Status(cmd.Context()); err == nil && status.SiteChanged {
		cmd.PrintErrln("charter: the site file or one of its tables has changed since the server started; apply it with 'charter serve --stop'")
		return
	}
	// No real host has unlimited memory: that is what a server assumes of one that it could not measure.
	unmeasured := func(host api.Host) bool { return host.Size.MemoryBytes == int64(unit.MaxMemory) }
	if list, err := connected.Hosts(cmd.Context()); err == nil {
		if i := slices.IndexFunc(list.Hosts, unmeasured); i >= 0 {
			cmd.PrintErrf("charter: %s has never answered, so it counts as one CPU until it does\n",
				printable(list.Hosts[i].Name))
		}
	}
}

// warnOfDownHosts gives the cause behind a refusal or a wait that only says that hosts are down.
func warnOfDownHosts(cmd *cobra.Command, connected *client.Client) {
	list, err := connected.Hosts(cmd.Context())
	if err != nil {
		return
	}
	if i := slices.IndexFunc(list.Hosts, func(host api.Host) bool { return host.State == "down" }); i >= 0 {
		cmd.PrintErrln(printable(because("charter: "+list.Hosts[i].Name+" is down", list.Hosts[i].Reason)))
	}
}

// blameSite replaces the error of a server that did not start with the fault in its site file, if there is one.
func blameSite(err error, dir home.Dir, sitePath string) error {
	if err == nil {
		return nil
	}
	_, _, fault := server.LoadSite(dir, sitePath)
	return cmp.Or(usage(fault), err)
}

// inTermsOf makes a usage error of the server's complaint about a request, and names the flag at fault.
func inTermsOf(cmd *cobra.Command, err error) error {
	problem, ok := errors.AsType[*api.Error](err)
	switch {
	case !ok || problem.Code != api.Invalid && problem.Code != api.NotFound:
		return err
	case cmd.Flags().Lookup(problem.Field) != nil:
		return usagef("--%s: %s", problem.Field, problem.Message)
	}
	return usage(errors.New(problem.Message))
}
