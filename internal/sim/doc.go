// Package sim drives the engine in virtual time.
//
// It has no life cycle of its own: it stands in for the hosts (hosts.go), and for users with a workload
// (replay.go). What it reports is what those hosts were seen to do, not what the engine had planned.
//
// The package's tests drive the same hosts with latency, failures and crashes, by seed and by script.
package sim
