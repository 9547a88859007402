// Package store keeps the engine's records in SQLite.
//
// It holds state, not a log: a record replaces a row, and Load returns the rows of unfinished work, from
// which an engine recovers. Encode copies an engine's records into a Batch, on the engine's goroutine;
// Commit writes the batch in one transaction, on another, and returns once it is on disk. Reads have
// connections of their own, wait for no commit, and use an index, so that finished jobs cost nothing.
//
// # The format
//
// What one release stores, every later one must open. The tables are in migrations/, and change only by a
// new file there. The JSON in them is that of the tagged types in job, ledger, plan, price, site and unit:
// a field may be added if its absence means what it meant before, and any other change needs a migration.
// testdata/v1.sql is a store as the first release wrote it. A test loads it, so never edit it.
//
// Hosts are stored by name, since their numbers change with the site file.
package store
