package runner

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"charter/internal/runner/cgroup"
	"charter/internal/runner/proc"
)

// keeperIdleTime is how long a keeper is kept for another part.
const keeperIdleTime = 10 * time.Second

// keeperRecord is written before a keeper starts, so that any runner can clear up after it.
type keeperRecord struct {
	Boot   string       `json:"boot"`
	Cgroup cgroup.Group `json:"cgroup"`
}

func readKeeperRecord(files layout, name string) (record keeperRecord, err error) {
	text, err := os.ReadFile(files.keeperRecord(name))
	if err == nil {
		err = json.Unmarshal(text, &record)
	}
	return record, err
}

// removeKeeperFiles deletes the record last, as it is how the others are found.
func removeKeeperFiles(files layout, name string) {
	os.RemoveAll(files.notes(name))
	for _, path := range []string{files.spareLog(name, Stdout), files.spareLog(name, Stderr), files.keeperSocket(name), files.keeperRecord(name)} {
		os.Remove(path)
	}
}

// keeperHandle is the runner's side of a keeper.
type keeperHandle struct {
	name   string
	cgroup cgroup.Group
	link   *link[nudge, assignment] // nil once the keeper is gone
	child  *exec.Cmd                // nil if an earlier runner started it
	part   *part                    // nil if idle
	rested time.Time                // when it last became idle
}

func (k *keeperHandle) assign(p *part, order Order) {
	p.unpaused = order.Pause == 0
	if k.link != nil {
		k.link.Send(assignment{Token: p.Token, Order: order})
	}
}

// takeKeeper returns the keeper that was busy last, so that the others grow old and are trimmed.
func (r *runner) takeKeeper() (*keeperHandle, error) {
	if last := len(r.idle) - 1; last >= 0 {
		k := r.idle[last]
		r.idle = r.idle[:last]
		return k, nil
	}
	name := rand.Text()[:12]
	k := &keeperHandle{name: name, cgroup: r.cgroups.Child("charter-" + name)}
	if err := r.spawn(k); err != nil {
		removeKeeperFiles(r.files, name)
		return nil, fmt.Errorf("start a keeper: %w", err)
	}
	r.keepers[name] = k
	go r.attend(k, k.link)
	return k, nil
}

// spawn starts a keeper with its socket already listening and connected. So there is nothing to wait
// for, and from its first moment a keeper lives exactly as long as its socket answers.
func (r *runner) spawn(k *keeperHandle) error {
	record, err := json.Marshal(keeperRecord{Boot: r.boot, Cgroup: k.cgroup})
	if err != nil {
		return err
	}
	if err := os.WriteFile(r.files.keeperRecord(k.name), record, privateFile); err != nil {
		return err
	}
	listener, err := listen(r.files.keeperSocket(k.name))
	if err != nil {
		return err
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return err
	}
	defer socket.Close()
	if k.child, err = proc.Detached(commandLine(r.files, "--keeper", k.name)...); err != nil {
		return err
	}
	k.child.Stderr, k.child.ExtraFiles = os.Stderr, []*os.File{socket}
	conn, err := dial(r.files.keeperSocket(k.name))
	if err != nil {
		return err
	}
	if err := k.child.Start(); err != nil {
		conn.Close()
		return err
	}
	k.link = newLink[nudge, assignment](conn)
	return nil
}

// attend follows a keeper until it is gone.
func (r *runner) attend(k *keeperHandle, link *link[nudge, assignment]) {
	var lastSeen proc.Instant
	for {
		if _, err := link.Receive(); err != nil {
			break
		}
		r.mu.Lock()
		if k.part != nil {
			r.catchUp(k.part)
		}
		r.mu.Unlock()
	}
	link.Close()
	if k.child != nil {
		lastSeen = proc.Now() // until we wait for it, its id is its own
	}
	r.bury(k, lastSeen)
}

// rest makes a keeper that has no part available for another.
func (r *runner) rest(k *keeperHandle) {
	if k.link == nil {
		return
	}
	k.rested = time.Now()
	r.idle = append(r.idle, k)
	if r.server == nil {
		poke(r.changed)
	}
}

// trim dismisses the keepers that have been idle for long, or all that are idle.
func (r *runner) trim(all bool) {
	r.idle = slices.DeleteFunc(r.idle, func(k *keeperHandle) bool {
		dismissed := all || time.Since(k.rested) > keeperIdleTime
		if dismissed {
			k.link.Finish()
		}
		return dismissed
	})
}
