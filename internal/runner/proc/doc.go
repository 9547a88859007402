// Package proc finds, signals and reaps processes, and hides how Linux and macOS differ in that.
//
// A process id alone proves nothing, since ids are reused. So a Process carries its start time, which
// is checked before each signal, and a Tree says what evidence makes a process one of a task's.
package proc
