// Package fleet plans one job on own hosts and rented machines. The fleet policies and the guard share it.
//
// A plan is made on a board, in one of two ways.
//
// A pass takes the steps by longest path to the end. Given a target, each step has a time to end by: the target,
// less the path after it, less the slack that is kept for later levels. A task goes to own hosts if they are in
// time. Otherwise each machine on the board bids for it, and so do new ones, launched just in time. A bid weighs
// what the task adds to the bill, its share of a full machine, and its wait. If none is in time, the soonest wins.
// For an array a bid is a whole block, as wide and as long as fits, so the work follows the machines and not the
// tasks. A pass is decided by a few knobs.
//
// A replay lays an earlier plan down again, each block in its old place and order and as early as it fits, and
// places whatever is missing as a pass would. With slots at their limits, that is Shift. With slots as long as
// tasks are expected to take, it is the forecast of how a plan will turn out.
//
// Search shifts the old plan, and then climbs: it makes pass after pass, turning the best knobs so far at random.
// Of the plans that meet the terms at the limits, it keeps the one whose forecast ranks best. Its effort is counted
// in passes and in the work that they take, never in time, so the same demand always gives the same plan.
package fleet
