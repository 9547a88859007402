package depot

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"charter/internal/cargo"
	"charter/internal/runner/settle"
)

func TestACaptureIsOfOneSaveOrFails(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	home := t.TempDir()
	store, err := cargo.Open(filepath.Join(home, "cargo"))
	must(err)
	d := New(home, store, nil)
	defer d.Close()
	place := SaveFolder(1, 0, 0)
	area := settle.Area{Folder: place.Path(home)}
	must(os.MkdirAll(area.Folder, 0o700))
	write := func(b byte) error {
		return os.WriteFile(filepath.Join(area.Folder, "state"), bytes.Repeat([]byte{b}, 1<<20), 0o600)
	}

	// The rewrite comes before, during or after the capture, as chance has it.
	for round := range byte(20) {
		must(write(round))
		version, rewritten := area.Look().Version(), make(chan error)
		time.Sleep(2 * clockTick) // as a save that has settled
		time.AfterFunc(time.Duration(round)*time.Duration(round)*100*time.Microsecond, func() { rewritten <- write(100) })
		var share Share
		err := (&Service{d}).Capture(Capture{Own: place, Checked: true, Area: area, Version: version}, &share)
		must(<-rewritten)
		if err != nil && Moved(err) {
			continue
		}
		must(err)
		copied, err := store.OpenFolder(t.TempDir(), "boot")
		must(err)
		must(copied.Checkout(t.Context(), share.Own[len(share.Own)-1].Manifest))
		if got, _ := os.ReadFile(filepath.Join(copied.Path(), "state")); bytes.Count(got, []byte{round}) != 1<<20 {
			t.Fatalf("round %d: the copy is not of the save", round)
		}
	}
}
