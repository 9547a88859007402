package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"charter/api"
	"charter/client"
	"charter/internal/site"
	"charter/internal/unit"
)

var someHosts = needs("the name of a host, as 'charter hosts' lists them")

func newHostsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hosts",
		Short: "List hosts and rented machines, or take hosts out of service",
		Args:  cobra.NoArgs,
		RunE: withServer(func(cmd *cobra.Command, server *client.Client, _ []string) error {
			list, err := server.Hosts(cmd.Context())
			if err != nil {
				return err
			}
			defer warnOfChangedSite(cmd, server)
			return present(cmd, list.Hosts, func(w io.Writer) {
				writeHosts(w, list.Hosts)
				writeClouds(w, list.Clouds)
			})
		}),
	}
	addJSONFlag(cmd)
	cmd.AddCommand(newHostsAddCommand(), newDrainCommand(), newMaintenanceCommand(), newResumeCommand(), newLostCommand())
	return cmd
}

func writeHosts(w io.Writer, hosts []api.Host) {
	if len(hosts) == 0 {
		fmt.Fprintln(w, "no hosts of your own, and no machine is rented")
		return
	}
	list := newTable("HOST", "POOL", "STATE", "TASKS", "CPUS", "MEMORY", "GPUS", "NOTES")
	for _, host := range hosts {
		gpus := "-"
		if host.Size.GPUs > 0 {
			gpus = strings.TrimSpace(fmt.Sprintf("%d/%d %s", host.Used.GPUs, host.Size.GPUs, host.Size.GPUType))
		}
		list.add(host.Name, host.Pool, host.State, fmt.Sprint(host.Tasks), number(host.Used.CPUs)+"/"+number(host.Size.CPUs),
			size(host.Used.MemoryBytes)+"/"+size(host.Size.MemoryBytes), gpus, hostNotes(&host))
	}
	list.write(w)
}

func writeClouds(w io.Writer, clouds []api.Cloud) {
	for _, cloud := range clouds {
		how := map[string]string{"": "; it has no driver, so it can only be quoted", site.LocalDriver: ", in rehearsal"}[cloud.Driver]
		if cloud.SpotMarkets > 0 {
			how = ", with " + count(cloud.SpotMarkets, "spot market") + how
		}
		fmt.Fprintf(w, "pool %s rents up to %s of %s%s\n", printable(cloud.Name), count(cloud.MaxMachines, "machine"), count(cloud.Types, "type"), how)
	}
}

func hostNotes(host *api.Host) string {
	var notes []string
	if m := host.Rented; m != nil {
		notes = append(notes, fmt.Sprintf("%s for job %d", m.Type, m.Job), marketOf(m), pretendedIf(m.Pretended, dollars(m.Spent)+" so far"))
		if !m.Reclaim.IsZero() {
			notes = append(notes, "to be reclaimed at "+moment(m.Reclaim))
		} else if !m.End.IsZero() {
			notes = append(notes, "funded until "+moment(m.End))
		}
	}
	if host.Exclusive {
		notes = append(notes, "exclusive")
	}
	for _, window := range host.Maintenance {
		notes = append(notes, "maintenance "+period(window.Start, window.End))
	}
	if len(host.BusyGPUs) > 0 {
		notes = append(notes, "others use GPU "+joined(host.BusyGPUs, ","))
	}
	if host.Reason != "" {
		notes = append(notes, host.Reason)
	}
	return strings.Join(notes, "; ")
}

func newDrainCommand() *cobra.Command {
	var request api.DrainRequest
	cmd := &cobra.Command{
		Use:   "drain HOST...",
		Short: "Start nothing new on hosts",
		Long: `Start nothing new on hosts until they are resumed. Running tasks go on. Promised
work moves to other hosts; if it cannot, the drain is refused, with exit code 3.

With --in, tasks that would not be gone by then get their signal now, and go on elsewhere.
If one does not allow that, the drain is refused; --force leaves it running.`,
		Example:           `  charter hosts drain gpu-1 --reason 'fan is failing'`,
		Args:              someHosts,
		ValidArgsFunction: completeHosts,
		RunE: withServer(func(cmd *cobra.Command, server *client.Client, hosts []string) error {
			request.Hosts = hosts
			answer, err := server.Drain(cmd.Context(), request)
			if err != nil {
				return err
			}
			return presentService(cmd, answer, hosts, "drained; undo it with 'charter hosts resume'")
		}),
	}
	cmd.Flags().StringVar(&request.In, "in", "", "have the hosts empty within `DURATION`")
	addDrainFlags(cmd, &request)
	return cmd
}

func newMaintenanceCommand() *cobra.Command {
	var request api.MaintenanceRequest
	cmd := &cobra.Command{
		Use:   "maintenance HOST...",
		Short: "Keep hosts free for a while",
		Long: `Keep hosts free for a while. Jobs are planned around that time. If it would break
a promise or cut into a task that may not be interrupted, it is refused, with exit code 3.`,
		Example:           `  charter hosts maintenance gpu-1 gpu-2 --start 'Sat 08:00' --for 4h --reason 'new drivers'`,
		Args:              someHosts,
		ValidArgsFunction: completeHosts,
		RunE: withServer(func(cmd *cobra.Command, server *client.Client, hosts []string) error {
			now := time.Now()
			if err := readWindow(cmd, &request, now); err != nil {
				return err
			}
			request.Hosts = hosts
			answer, err := server.Maintenance(cmd.Context(), request)
			if err != nil {
				return err
			}
			from := fullMoment(orElse(request.Start, now))
			return presentService(cmd, answer, hosts, "maintenance from "+from+" to "+fullMoment(request.End))
		}),
	}
	cmd.Flags().String("start", "", "begin at `TIME` (default now)")
	cmd.Flags().String("end", "", "end at `TIME`")
	cmd.Flags().String("for", "", "end after `DURATION`")
	cmd.MarkFlagsOneRequired("end", "for")
	cmd.MarkFlagsMutuallyExclusive("end", "for")
	addDrainFlags(cmd, &request.DrainRequest)
	return cmd
}

func readWindow(cmd *cobra.Command, request *api.MaintenanceRequest, now time.Time) (err error) {
	if request.Start, err = momentFlag(cmd, "start", now); err != nil {
		return err
	}
	if !cmd.Flags().Changed("for") {
		request.End, err = momentFlag(cmd, "end", now)
		return err
	}
	lasts, err := unit.ParseDuration(cmd.Flag("for").Value.String())
	if err != nil {
		return usagef("--for: %w", err)
	}
	request.End = orElse(request.Start, now).Add(lasts.Std())
	return nil
}

func orElse(t, fallback time.Time) time.Time {
	if t.IsZero() {
		return fallback
	}
	return t
}

func newResumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "resume HOST...",
		Short:             "End the drain of hosts, and drop their maintenance",
		Args:              someHosts,
		ValidArgsFunction: completeHosts,
		RunE: withServer(func(cmd *cobra.Command, server *client.Client, hosts []string) error {
			answer, err := server.Resume(cmd.Context(), api.ResumeRequest{Hosts: hosts})
			if err != nil {
				return err
			}
			return presentService(cmd, answer, hosts, "in service")
		}),
	}
	addJSONFlag(cmd)
	return cmd
}

func newLostCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lost HOST...",
		Short: "Confirm that nothing runs on hosts which cannot be reached",
		Long: `Confirm that nothing runs on hosts which cannot be reached, such as ones that are switched off.
Their tasks count as lost, and run again if they allow it or have retries left.
If a host is only cut off, a task could then run twice at once.`,
		Args:              someHosts,
		ValidArgsFunction: completeHosts,
		RunE: withServer(func(cmd *cobra.Command, server *client.Client, hosts []string) error {
			answer, err := server.Lost(cmd.Context(), api.LostRequest{Hosts: hosts})
			if err != nil {
				return err
			}
			return presentService(cmd, answer, hosts, "its tasks count as lost")
		}),
	}
	addJSONFlag(cmd)
	return cmd
}

func addDrainFlags(cmd *cobra.Command, request *api.DrainRequest) {
	cmd.Flags().StringVar(&request.Reason, "reason", "", "show `TEXT` beside the hosts")
	cmd.Flags().BoolVar(&request.Force, "force", false, "go ahead even if that breaks a promise")
	addJSONFlag(cmd)
}

// presentService prints the answer to a request about hosts. now says how they stand after a yes.
func presentService(cmd *cobra.Command, answer *api.Answer, hosts []string, now string) error {
	if !answer.Accepted && !wantsJSON(cmd) && cmd.Flag("force") != nil {
		answer.Reason += "; --force goes ahead anyway"
	}
	return presentAnswer(cmd, answer, &api.JobRequest{}, func(w io.Writer) {
		fmt.Fprintln(w, printable(strings.Join(hosts, ", ")+": "+now))
	})
}
