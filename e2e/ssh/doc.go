// Package ssh tests the real charter against real SSH hosts, which package lab makes on this machine.
//
//	sudo go test -tags e2e ./e2e/ssh
package ssh
