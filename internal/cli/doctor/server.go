package doctor

import (
	"context"
	"errors"
	"time"

	"charter/api"
	"charter/client"
	"charter/internal/home"
)

// patience keeps a server that hangs from hanging its diagnosis.
const patience = 10 * time.Second

// checkServer also returns the server's status, if one answers.
func checkServer(ctx context.Context, dir home.Dir, version string) (*api.Status, Finding) {
	const (
		subject = "server"
		restart = "run 'charter serve --stop', and the next command starts another"
	)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	server := client.New(dir.Dial)
	defer server.Close()

	status, err := server.Status(ctx)
	switch {
	case errors.Is(err, client.ErrNoServer):
		return nil, found(OK, subject, "not running; the next command starts one")
	case err != nil:
		return nil, found(Problem, subject, "no answer: %v; see %s", err, dir.ServerLog())
	case status.Fault != "":
		return status, found(Problem, subject, "it cannot store changes: %s", status.Fault)
	case status.SiteChanged:
		return status, found(Warning, subject, "the site file or one of its tables has changed since it started; %s", restart)
	case status.Version != version:
		return status, found(Warning, subject, "it is version %s, and this command is %s; %s", status.Version, version, restart)
	}
	return status, found(OK, subject, "process %d; jobs: %d waiting, %d running, %d finished",
		status.PID, status.Waiting, status.Running, status.Finished)
}
