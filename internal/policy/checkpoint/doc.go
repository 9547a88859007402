// Package checkpoint holds the policies that say when a task on a spot machine saves its work.
//
// Adaptive is the default, and the others are published baselines. Walk tries one on a market's history.
package checkpoint
