package server

import (
	"log/slog"
	"time"

	"charter/internal/home"
)

// Config says where and how a server runs. Only Home is required.
type Config struct {
	Home     home.Dir
	SitePath string        // empty for the site file in Home or, if there is none, this machine alone
	IdleExit time.Duration // leave after this long with no unfinished job, no rented machine and no open request; zero for never
	Version  string
	Log      *slog.Logger
	Ready    func() // called once the socket takes requests

	// ForgetMissingHosts is "serve --forget-missing-hosts": fail the jobs that were running on hosts which
	// the site no longer has, instead of refusing to start.
	ForgetMissingHosts bool
}
