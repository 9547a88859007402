// Package interrupt has long tasks make way for urgent ones on the real binary, and checks that every
// promise is kept and no work is spoilt.
//
//	go test -tags e2e ./e2e/interrupt
package interrupt
