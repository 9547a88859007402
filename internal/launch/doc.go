// Package launch starts a server in the background for a client that finds none.
//
//	c := client.New(launch.Dialer(dir))
//
// It all happens in the dialer, so a client that loses its server in the middle of a wait starts the next
// one by connecting again. Clients take turns at a lock, so the first starts a server and the rest find it.
//
// Away does the same for a server on another machine, through a Relay there.
package launch
