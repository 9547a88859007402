// Package crash kills the processes of the real binary under load, and checks that no job suffers more
// than the documentation allows.
//
//	go test -tags e2e ./e2e/crash              # a fresh seed, which is printed
//	go test -tags e2e ./e2e/crash -seed 7      # the same jobs and the same order of kills again
//
// The seed cannot fix what each process is doing at the moment that it dies.
package crash
