package sshlink

import "charter/internal/site"

// DefaultFolder is charter's folder on a host, under the user's home there.
const DefaultFolder = ".local/state/charter-host"

// Host is a machine, and how to reach it. Only Name is required.
type Host struct {
	Name   string // [user@]host[:port], where host may be an alias
	Config string // the file that ssh reads in the place of the user's own
	Runner string // charter built for the host, or a folder of such builds
	Folder string // charter's folder on the host, absolute or under the user's home there
}

// HostOf returns the host of this name in a pool whose driver is ssh.
func HostOf(pool *site.Pool, name string) Host {
	return Host{Name: name, Config: pool.SSH.Config, Runner: pool.SSH.Runner, Folder: pool.SSH.Folder}
}
