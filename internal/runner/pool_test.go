package runner

import (
	"io"
	"path/filepath"
	"testing"
	"time"
)

func TestTrimDismissesOnlyKeepersThatIdledLong(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "socket")
	listener, err := listen(socket)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	conn, err := dial(socket)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	keeperEnd, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer keeperEnd.Close()

	old := &keeperHandle{link: newLink[nudge, assignment](conn), rested: time.Now().Add(-2 * keeperIdleTime)}
	fresh := &keeperHandle{rested: time.Now()}
	r := runner{idle: []*keeperHandle{old, fresh}}
	r.trim(false)
	if len(r.idle) != 1 || r.idle[0] != fresh {
		t.Errorf("the pool is %v", r.idle)
	}
	if sent, err := io.ReadAll(keeperEnd); len(sent) > 0 || err != nil {
		t.Errorf("the old keeper got %q, %v", sent, err)
	}
}
