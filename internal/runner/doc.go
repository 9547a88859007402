// Package runner runs tasks on one machine, and keeps their results through crashes.
//
// Three kinds of process take part, all of them this binary. Each outlives the one before it:
//
//	server ── Request ──▶ runner ── assignment ──▶ keeper ── fork ──▶ task
//	       ◀── Reports ──        ◀── journal ─────
//
// The unit of work is a part: one rank of one grant. A driver joins a grant's parts together again,
// since they need not be on one machine.
//
// The runner (runner.go, parts.go, pool.go) is one process for each home. It hands each part to a
// keeper and passes on what the keeper records. It holds nothing that a new runner cannot read back
// (recover.go).
//
// A keeper (keeper.go, execution.go, watch.go) runs one part at a time, and is kept for the next. It
// is the parent of the part's tasks and adopts their orphans, so it sees every exit code and knows
// when a tree is gone, with or without cgroups. It enforces time limits by itself, and carries out
// interruptions (ending.go, checkpoint.go), saves (saving.go) and pauses (pause.go).
//
// These orderings are what makes a kill at any moment safe:
//
//   - A part's journal, which names its keeper, exists before the keeper hears of the part. A part with
//     a journal is never given to another keeper.
//   - Began is in the journal before the fork, and Ended only after the whole tree is gone and its logs
//     are in place.
//   - The runner writes to a journal only when its keeper is gone, and after killing what it left.
//   - An Order states all that is wanted of a part, so sending it again repairs any loss.
//
// A server on another machine may be out of reach, so an order can also hold a part back, veto it, or
// set a curfew (protocol.go). Tasks may run in containers (container.go).
//
// Journals are not synced. They survive any process, but perhaps not the machine, so after a reboot
// every task that might have started counts as lost, as does one whose outputs were not synced (secure.go).
package runner
