// Package cgroup limits and tracks tasks with Linux control groups, version 1 or 2.
//
// Survey says what this process could do, Claim prepares the Parent beneath which groups are made,
// and a Cell is one such group in use. A cell is made once and serves task after task: processes are
// born in it, never moved to it, because a move takes a lock that the whole machine waits for.
//
// Groups are only made beneath this process's own, and no other process is ever moved. Where there
// are no cgroups, or no right to use them, the Group is empty and every method does nothing.
package cgroup
