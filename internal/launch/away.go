package launch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"syscall"

	"charter/internal/home"
	"charter/internal/site"
	"charter/internal/sshlink"
)

// RelayCommand is the hidden command that calls Relay. Its argument is the state folder, or empty.
const RelayCommand = "relay"

// Away reaches the server of another machine, over one SSH connection that it makes when it needs one.
type Away struct {
	host string
	home string // empty for the user's own there

	mu   sync.Mutex
	link *sshlink.Link
}

// NewAway reads ssh://[user@]host[:port][/state/folder].
func NewAway(url string) (*Away, error) {
	rest, isSSH := strings.CutPrefix(url, "ssh://")
	if !isSSH {
		return nil, fmt.Errorf("%.60q is not a server's address; write ssh://HOST", url)
	}
	host, folder, _ := strings.Cut(rest, "/")
	if folder != "" {
		folder = "/" + folder
	}
	_, err := site.ParseAddress(host)
	return &Away{host: host, home: folder}, err
}

// A stream begins with one of these from the client. The relay answers failed and a verdict, or
// connected, after which the stream is the server's.
const (
	mayStart  = 's'
	mustExist = 'e'

	connected = '+'
	failed    = '-'
)

// verdict is why the relay has not reached a server.
type verdict struct {
	Message  string
	NoServer bool
}

func (v verdict) Error() string        { return v.Message }
func (v verdict) Is(target error) bool { return v.NoServer && target == home.ErrNoServer }

// Launch connects to the server, and first starts one there if there is none.
func (a *Away) Launch(ctx context.Context) (net.Conn, error) { return a.dial(ctx, mayStart) }

// Dial connects to the server. If there is none, the error is home.ErrNoServer.
func (a *Away) Dial(ctx context.Context) (net.Conn, error) { return a.dial(ctx, mustExist) }

func (a *Away) dial(ctx context.Context, wish byte) (net.Conn, error) {
	conn, err := a.open(ctx)
	if err == nil {
		defer context.AfterFunc(ctx, func() { conn.Close() })()
		if err = request(conn, wish); err == nil {
			return conn, nil
		}
		conn.Close()
	}
	return nil, fmt.Errorf("ssh://%s: %w", a.host, err)
}

func (a *Away) open(ctx context.Context) (_ net.Conn, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.link != nil {
		if conn, err := a.link.Open(); err == nil {
			return conn, nil
		}
		a.link.Close()
	}
	if a.link, err = sshlink.Dial(ctx, sshlink.Host{Name: a.host}, RelayCommand, a.home); err != nil {
		return nil, err
	}
	return a.link.Open()
}

func request(conn net.Conn, wish byte) error {
	exchanged := []byte{wish}
	if _, err := conn.Write(exchanged); err != nil {
		return err
	}
	if _, err := io.ReadFull(conn, exchanged); err != nil || exchanged[0] == connected {
		return err
	}
	var why verdict
	if err := json.NewDecoder(conn).Decode(&why); err != nil {
		return err
	}
	return why
}

// Close ends the connection.
func (a *Away) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.link != nil {
		a.link.Close()
	}
}

// Relay is the far end of an Away. It joins each stream to the server of dir, until the link ends.
func Relay(dir home.Dir) error {
	return sshlink.Serve(func(client net.Conn) {
		_ = relay(client, dir) // the client sees the same failure
	})
}

func relay(client net.Conn, dir home.Dir) error {
	wish := make([]byte, 1)
	if _, err := io.ReadFull(client, wish); err != nil {
		return err
	}
	dial := dir.Dial
	if wish[0] == mayStart {
		dial = Dialer(dir)
	}
	server, err := dial(context.Background())
	if err != nil {
		why, _ := json.Marshal(verdict{err.Error(), errors.Is(err, home.ErrNoServer)})
		_, err = client.Write(append([]byte{failed}, why...))
		return err
	}
	if _, err := client.Write([]byte{connected}); err != nil {
		return errors.Join(err, server.Close())
	}
	defer server.Close()
	go func() {
		if _, err := io.Copy(server, client); !errors.Is(err, syscall.EPIPE) { // else an early reply may be unread
			server.Close()
		}
	}()
	_, err = io.Copy(client, server)
	return err
}
