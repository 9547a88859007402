package runner

import (
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"charter/internal/runner/cgroup"
	"charter/internal/runner/proc"
)

// keeperSocketFD is where a keeper finds the socket that the runner made for it.
const keeperSocketFD = 3

// keeper is the state of a keeper process.
type keeper struct {
	name   string
	files  layout
	log    *slog.Logger
	adopts bool // orphans become our children
	stdin  *os.File
	logs   [2]*logFile // by streams
	cell   cgroup.Cell
	work   chan *execution // closed when it is time to leave

	mu         sync.Mutex
	runner     *link[assignment, nudge] // nil if none is connected
	latest     *execution               // kept after its end, so that a late repeat of its order starts nothing
	unfinished int
	leaving    bool
}

func runKeeper(files layout, name string, log *slog.Logger) error {
	record, err := readKeeperRecord(files, name)
	if err != nil {
		return fmt.Errorf("read the keeper's record: %w", err)
	}
	listener, err := inheritListener()
	if err != nil {
		return err
	}
	stdin, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	// A signal that is ignored, as under nohup, would be ignored in every task. One that is caught is not.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT)

	k := &keeper{name: name, files: files, log: log, adopts: proc.AdoptOrphans() == nil, stdin: stdin, work: make(chan *execution, 1)}
	for i, stream := range streams {
		k.logs[i] = &logFile{spare: files.spareLog(name, stream)}
	}
	// One runner at a time: what a dead one had sent is read before anything from the next.
	go acceptAll(listener, log, func(conn *net.UnixConn) { k.serve(newLink[assignment, nudge](conn)) })

	cgroup.OnSideThread(func() {
		if err := k.cell.Open(record.Cgroup); err != nil {
			log.Warn("tasks will run without CPU and memory limits", "error", err)
		}
		for e := range k.work {
			if err = e.run(); err != nil {
				break
			}
			k.finish()
		}
		if err := k.cell.Close(); err != nil {
			log.Warn("cannot remove the cgroup", "error", err)
		}
	})
	removeKeeperFiles(files, name)
	return err
}

func inheritListener() (*net.UnixListener, error) {
	socket := os.NewFile(keeperSocketFD, "socket")
	defer socket.Close() // or tasks would inherit it
	listener, err := net.FileListener(socket)
	if err != nil {
		return nil, fmt.Errorf("take over the keeper's socket: %w", err)
	}
	return listener.(*net.UnixListener), nil
}

func (k *keeper) serve(runner *link[assignment, nudge]) {
	k.connect(runner)
	runner.Send(true) // for whatever was recorded while no runner listened
	for {
		next, err := runner.Receive()
		if err != nil {
			break
		}
		if e := k.take(next); e != nil {
			k.work <- e
		}
	}
	// If we are leaving, our exit closes the link, so that the runner takes us for gone only when we are.
	if leaving := k.connect(nil); !leaving {
		runner.Close()
	}
}

// connect sets the runner, or nil for none, and reports whether the keeper is leaving.
func (k *keeper) connect(runner *link[assignment, nudge]) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.runner = runner; runner == nil {
		time.AfterFunc(unattendedPause, k.thawIfAlone)
	}
	k.leaveIfUnwanted()
	return k.leaving
}

// take returns the execution for an assignment that is new, and applies one that is not.
func (k *keeper) take(next assignment) *execution {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch known := k.latest != nil && k.latest.token == next.Token; {
	case k.leaving:
	case known && next.Thaw:
		k.latest.dropPause()
	case known:
		k.latest.amend(next.Order.Wish)
	case !next.Thaw:
		k.latest = newExecution(k, next)
		k.unfinished++
		return k.latest
	}
	return nil
}

func (k *keeper) finish() {
	k.nudge()
	k.mu.Lock()
	defer k.mu.Unlock()
	k.unfinished--
	k.leaveIfUnwanted()
}

func (k *keeper) leaveIfUnwanted() {
	if k.runner == nil && k.unfinished == 0 && !k.leaving {
		k.leaving = true
		close(k.work)
	}
}

func (k *keeper) nudge() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.runner != nil {
		k.runner.Send(true)
	}
}
