// Package checkpoint tests that the work of real programs outlives the SSH hosts of package lab.
// It needs GROMACS, as Debian's package gromacs has it.
//
//	sudo go test -tags e2e ./e2e/checkpoint
package checkpoint
