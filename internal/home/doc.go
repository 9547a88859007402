// Package home is the state folder: where it is, what is in it, and how to reach the server that has it.
//
// The folder is private to its user, and that is all the authentication that the socket in it has.
//
//	site.yaml     the site file, if the user wrote one
//	charter.db    the store
//	server.sock   the API
//	server.lock   held by the one server, for as long as it lives
//	server.log    what a server in the background prints
//	launch.lock   held by the client that is starting a server
//
// The runner keeps its own files and the tasks' logs there too.
package home
