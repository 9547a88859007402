// Package server connects the engine to the real world: the store, the hosts, the clouds and the HTTP API.
//
// One goroutine, the loop, owns the engine. Handlers post requests to it and the driver posts reports:
//
//	requests ─┐                              ┌─ effects, to the driver and the providers
//	reports ──┼─ Step, Advance ─ Take ─ commit ─ answers, to the handlers
//	results ──┘                   │          └─ a signal to those who wait for a job
//	   └──────── searches ────────┘
//
// One commit is in flight at a time, on a goroutine of its own. The engine goes on meanwhile, and what
// piles up makes the next commit, so a busy server writes many requests with one sync. Nothing is
// answered or started until its commit has returned.
//
// When a commit fails, the engine has run ahead of the disk and cannot be wound back. So the loop drops it
// and recovers another from the store, just as after a crash. The life of one engine is an epoch.
//
// Parsing, idempotency keys, listings, waiting and logs all stay off the loop, and read the store.
//
// To add a route, put its types in package api, its handler beside its kin and a line in routes.go. Then
// add a method to package client, and run "go test ./internal/server -run OpenAPI -update".
package server
