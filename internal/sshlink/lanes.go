package sshlink

import (
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// OpenSSH lets each channel have 2 MiB in flight, which over 20 ms is 100 MB/s however fast the line is. So
// a link spreads its bytes over several channels of its one connection. The first lane is the session, and
// the others are forwarded to a socket of Serve's. Where that is not allowed, the session does it all.
//
// Serve names the socket in its greeting, and tells each connection its number. Dial then says, in the
// session, how many of those to use. After that neither end needs a socket's name, so none is left behind.
const (
	extraLanes = 3
	stripe     = 64 << 10
)

// lanes are one stream of bytes, dealt out a stripe at a time.
type lanes struct {
	all           []io.ReadWriteCloser
	read, written int64
}

// at returns the lane that holds an offset, and as much of p as fits there.
func (l *lanes) at(offset int64, p []byte) (io.ReadWriter, []byte) {
	return l.all[offset/stripe%int64(len(l.all))], p[:min(len(p), int(stripe-offset%stripe))]
}

// Read never returns io.EOF, which the multiplexer would hand on to every stream as if it were their proper end.
func (l *lanes) Read(p []byte) (int, error) {
	lane, part := l.at(l.read, p)
	n, err := lane.Read(part)
	l.read += int64(n)
	if err != nil {
		err = errHungUp
	}
	return n, err
}

func (l *lanes) Write(p []byte) (total int, _ error) {
	for total < len(p) {
		lane, part := l.at(l.written, p[total:])
		n, err := lane.Write(part)
		total, l.written = total+n, l.written+int64(n)
		if err != nil {
			return total, errHungUp
		}
	}
	return total, nil
}

// Close takes the session last, since ssh stays while any channel is open.
func (l *lanes) Close() error {
	closeAll(l.all[1:])
	return l.all[0].Close()
}

func closeAll(lanes []io.ReadWriteCloser) {
	for _, lane := range lanes {
		if lane != nil {
			lane.Close()
		}
	}
}

// socketFolder makes a private folder whose name is short enough for sockets, as one in $TMPDIR may not be.
func socketFolder() (string, error) { return os.MkdirTemp("/tmp", "charter-link") }

var offeredSocket = regexp.MustCompile(`^/tmp/[\w/-]+$`)

// openLanes is Dial's half. socket is what the host has offered.
func openLanes(ctx context.Context, ssh *openSSH, socket string) (*lanes, error) {
	var extra []io.ReadWriteCloser
	if ssh.sockets != "" && offeredSocket.MatchString(socket) {
		extra = forward(ctx, ssh, socket)
	}
	if _, err := ssh.Write([]byte{byte(len(extra))}); err != nil {
		closeAll(extra)
		return nil, err
	}
	return &lanes{all: append([]io.ReadWriteCloser{ssh}, extra...)}, nil
}

// forward returns all the extra lanes, in the host's order, or none.
func forward(ctx context.Context, ssh *openSSH, socket string) []io.ReadWriteCloser {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	entrance := filepath.Join(ssh.sockets, "lanes")
	request := []string{"-F", os.DevNull, "-S", ssh.control(), "-O", "forward", "-L", entrance + ":" + socket, "host"}
	if _, err := os.Stat(ssh.control()); err != nil || command(ctx, request).Run() != nil {
		return nil
	}
	// All are dialled before any is read, so that they share one round trip.
	var dialled []io.ReadWriteCloser
	for range extraLanes {
		if conn, err := net.Dial("unix", entrance); err == nil {
			defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
			dialled = append(dialled, conn)
		}
	}
	ordered := make([]io.ReadWriteCloser, len(dialled))
	for _, conn := range dialled {
		number, err := readByte(conn)
		if err != nil || number >= len(ordered) || ordered[number] != nil {
			closeAll(dialled)
			return nil
		}
		ordered[number] = conn
	}
	return ordered
}

// acceptLanes is Serve's half. It greets with the socket's name, which is empty if it cannot make one.
func acceptLanes(session io.ReadWriteCloser) (*lanes, error) {
	var socket string
	accepted := make(chan net.Conn, extraLanes)
	if folder, err := socketFolder(); err == nil {
		defer os.RemoveAll(folder)
		if listener, err := net.Listen("unix", filepath.Join(folder, "lanes")); err == nil {
			defer listener.Close()
			socket = listener.Addr().String()
			go numberLanes(listener, accepted)
		}
	}
	if _, err := io.WriteString(session, "\n"+marker+socket+"\n"); err != nil {
		return nil, err
	}
	count, err := readByte(session)
	joined := &lanes{all: []io.ReadWriteCloser{session}}
	for range count {
		joined.all = append(joined.all, <-accepted)
	}
	return joined, err
}

func numberLanes(listener net.Listener, accepted chan<- net.Conn) {
	for number := range byte(extraLanes) {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		accepted <- conn
		_, _ = conn.Write([]byte{number}) // without its number, Dial asks for no lanes
	}
}

func readByte(r io.Reader) (int, error) {
	one := make([]byte, 1)
	_, err := io.ReadFull(r, one)
	return int(one[0]), err
}
