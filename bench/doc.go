// Package bench measures the real binary. Each benchmark takes turns with its baseline and reports the
// ratio, which says more than a time does on a machine that is slow or busy.
//
//	go test -run '^$' -bench Tasks -benchtime 3x ./bench
//	go test -run '^$' -bench Ls -benchtime 200x ./bench
package bench
