package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// meter shows how far some work has come, once it has lasted long enough for anyone to wonder.
type meter struct {
	w        io.Writer
	terminal bool // its one line is written over; anything else gets a new line, seldom

	mu    sync.Mutex
	next  time.Time
	shown bool
}

const (
	clearLine = "\r\x1b[K"
	seldom    = 10 * time.Second
)

func newMeter(w io.Writer) *meter {
	file, isFile := w.(*os.File)
	m := &meter{w: w, terminal: isFile && term.IsTerminal(int(file.Fd())), next: time.Now().Add(seldom)}
	if m.terminal {
		m.next = time.Now().Add(time.Second / 2)
	}
	return m
}

// show prints a line, if it is time for one.
func (m *meter) show(text func() string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Now().Before(m.next) {
		return
	}
	line, every := "%s\n", seldom
	if m.terminal {
		line, every = clearLine+"%s", time.Second/4
	}
	fmt.Fprintf(m.w, line, text())
	m.next, m.shown = time.Now().Add(every), true
}

func (m *meter) close() {
	if m.shown && m.terminal {
		fmt.Fprint(m.w, clearLine)
	}
}
