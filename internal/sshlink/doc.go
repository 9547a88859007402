// Package sshlink connects to a host as the user's ssh would, puts charter there, and carries any number
// of streams to it over that one connection.
//
//	Dial ─▶ ssh ═══ one session ═══ sshd ─▶ sh ─▶ exec charter ARGS ─▶ Serve
//	Link.Open ───────── stream ─────────────────────────────────────▶ handle
//
// It drives the user's own OpenSSH client (openssh.go). A library would have to imitate Include, Match,
// certificates, security keys, Kerberos and ProxyCommand, and would differ from ssh in the corners.
//
// The session begins as a conversation with sh, which finds the host's platform and installs the binary
// for it (install.go, binary.go). The shell then becomes that binary, and the session a multiplexer
// (link.go). A session for each stream would cost a login shell, and sshd allows only ten. Where sshd
// permits, forwarded channels widen the session (lanes.go).
package sshlink
