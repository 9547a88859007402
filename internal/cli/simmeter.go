package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// meter shows how far a replay has come, once it has lasted long enough for anyone to wonder.
type meter struct {
	w        io.Writer
	total    int
	terminal bool // its one line is written over; anything else gets a new line, seldom

	mu    sync.Mutex
	done  int
	next  time.Time
	shown bool
}

const clearLine = "\r\x1b[K"

func newMeter(w io.Writer, total int) *meter {
	file, isFile := w.(*os.File)
	return &meter{w: w, total: total, terminal: isFile && term.IsTerminal(int(file.Fd())), next: time.Now().Add(2 * time.Second)}
}

func (m *meter) add(jobs int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.done += jobs; time.Now().Before(m.next) {
		return
	}
	line, every := "%s\n", 10*time.Second
	if m.terminal {
		line, every = clearLine+"%s", time.Second/4
	}
	fmt.Fprintf(m.w, line, fmt.Sprintf("replayed %d of %d jobs (%d%%)", m.done, m.total, 100*m.done/m.total))
	m.next, m.shown = time.Now().Add(every), true
}

func (m *meter) close() {
	if m.shown && m.terminal {
		fmt.Fprint(m.w, clearLine)
	}
}
