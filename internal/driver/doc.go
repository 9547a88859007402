// Package driver runs grants on the site's hosts, through package runner.
//
// It has a station for each runner: one for all the hosts that are this machine, and one for each host
// that is reached over SSH (station.go). While connected, a station has a line (line.go): the runner,
// and the host's depot, which keeps its work folders.
//
// A grant becomes one part for each of its ranks (orders.go), and the parts' reports become the events of
// one task again (grant.go, ranks.go). A part that needs more than a runner goes through these steps:
//
//	ordered with Hold ─▶ Held ─▶ staged (stage.go) ─▶ ordered ─▶ Ended ─▶ collected (collect.go) ─▶ reported
//
// Nothing of that is stored. The driver holds the orders of every live grant, and sends them all on each
// new line; the runner then repeats what it knows, and every step may be done again. So it matters little
// when a runner, a link or the server dies. These rules keep it safe:
//
//   - Nothing is staged for a part before its runner has said that it does not know it (hold.go).
//   - A report waits for all that its task left to be verified here, and later reports wait behind it
//     (courier.go). The host keeps its copy until the job has finished.
//   - A checkpoint counts only once every rank's share of it is verified in one store (copy.go, history.go). A saver
//     has that done while a task runs (saver.go), and when it has ended (lastsave.go).
//   - Times are converted to the host's clock as they leave, and back as they arrive (clock.go).
package driver
