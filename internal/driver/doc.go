// Package driver runs grants on the machine that the server runs on, through package runner.
//
// Every host of the site is this machine. A grant becomes one order for each of its ranks (orders.go),
// and the ranks' reports become the events of one task again (grant.go, ranks.go).
//
// The driver holds the orders of every live grant, and sends them all on each new connection. So it
// matters little when a runner dies: the driver starts another, which reads what the last one left.
package driver
