// Package haizea sets charter's answers beside those that Haizea 1.1 gave on its own sample workloads.
// The samples and results are public data, which the test looks for beside the repository.
package haizea
