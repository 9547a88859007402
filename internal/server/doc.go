// Package server connects the engine to the real world: the store, the hosts and the HTTP API.
//
// Run(ctx, Config) serves one state folder until ctx ends, a client stops it, or it is idle; it then
// returns nil. LoadSite(home, path) reads the site as Run would, and returns it with its file's path.
package server
