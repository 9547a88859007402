// Package depot is what a host does for a driver besides running tasks: it keeps work folders, runs
// set-up, hands out logs and outputs, and says how the machine is.
//
// On another machine a depot is the process "charter runner attach" (main.go), which lasts as long as
// the link. All that must last longer is on disk, in the runner or in an errand, and every call may be repeated. The
// server's own machine has a depot inside the server, which is spoken to in the same way.
//
// A link carries three kinds of stream (client.go): one to the runner, one for calls, and any number to
// the cargo store. The calls are the exported methods of [Service]. A home looks like this:
//
//	runner/, logs/      the runner's
//	cargo/              content, kept as a cache when its jobs have gone
//	work/JOB/folder     the work folder, shared by the job's tasks
//	work/JOB/STEP.INDEX a task's $CHARTER_CHECKPOINT
//	work/JOB/setup-*    the log of a set-up, and the record of how it ended
package depot
