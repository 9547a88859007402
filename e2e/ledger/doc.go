// Package ledger has the real binary rent from the rehearsal's provider while its server is killed or its
// spot machines are reclaimed, and holds that provider's own bill against the caps and the ledger.
//
//	go test -tags e2e ./e2e/ledger              # a fresh seed, which is printed
//	go test -tags e2e ./e2e/ledger -seed 7      # the same jobs and the same pauses between kills again
package ledger
