// Package engine is charter's one job life cycle, which the server and the simulator both drive.
//
// Events and the time go in; records to store and effects to carry out come out. Inside there is no
// goroutine, I/O, clock, randomness or map order, so the same events give the same output. A driver loops:
//
//	e.Step(now, event)  // for each event at hand
//	e.Advance(now)      // repairs plans and starts what can start
//	out := e.Take()     // store out.Records, then carry out the rest
//	                    // and sleep until the next event or e.Wake()
//
// A job is accepted (submit.go), and each of its steps becomes ready (job.go). A ready step's tasks are
// put in grants (grant.go), either in their booked slots or from the queue (dispatch.go), or ahead of their
// slots (hasten.go). A grant's plan may call for a cut or a pause (interrupt.go).
// Room is given back only when the driver confirms that a grant has ended. Whatever makes plans untrue
// leads to a new book (repair.go).
//
// A plan may have rentals. Each is launched, funded and given back in its turn (tend.go), and has a row in the ledger
// until its provider says that it is gone (machine.go). The fleet policy plans such a job again as it drifts
// (replan.go), or steers it move by move (steer.go).
//
// A job that rides the spot markets (ride.go) has that plan put off as a fallback, or brought forward (course.go).
// Meanwhile its tasks run in exposed slots (spot.go, spotlaunch.go), and save when they should or must (save.go).
package engine
