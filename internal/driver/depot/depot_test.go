package depot

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"charter/internal/cargo"
	"charter/internal/job"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) (*Depot, *Client) {
	home := t.TempDir()
	store, err := cargo.Open(filepath.Join(home, "cargo"))
	must(t, err)
	d := New(home, store, slog.New(slog.DiscardHandler))
	d.remote = true
	t.Cleanup(d.Close)
	c, err := Connect(d)
	must(t, err)
	t.Cleanup(c.Close)
	return d, c
}

// send pushes a job's cargo, which is one file.
func send(t *testing.T, c *Client, id job.ID, text string) cargo.ID {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "file"), []byte(text), 0o600))
	listing, err := cargo.List(t.Context(), dir, cargo.Choice{Limit: 1 << 20})
	must(t, err)
	snapshot, err := listing.Snapshot(t.Context())
	must(t, err)
	_, err = c.Expect(t.Context(), id, snapshot.ID)
	must(t, err)
	must(t, c.Push(t.Context(), snapshot, snapshot.ID, nil))
	return snapshot.ID
}

func checkedOut(d *Depot, id job.ID) string {
	text, _ := os.ReadFile(filepath.Join(WorkFolder(id).Path(d.home), "file"))
	return string(text)
}

func TestOnlyACargoThatNoTaskHasUsedIsAbandoned(t *testing.T) {
	d, c := open(t)
	used, unused := send(t, c, 1, "used"), send(t, c, 2, "unused")
	must(t, c.Checkout(t.Context(), 1, used))
	must(t, c.Abandon(t.Context(), 1))
	must(t, c.Abandon(t.Context(), 2))
	if _, err := d.store.Whole(used); err != nil || checkedOut(d, 1) != "used" {
		t.Errorf("the cargo in use has gone: %v", err)
	}
	if _, err := d.store.Whole(unused); err == nil {
		t.Error("the other still takes room")
	}
}

func TestAJobNumberThatIsUsedAgainGetsAFreshFolder(t *testing.T) {
	d, c := open(t)
	for _, text := range []string{"of the old database", "of the new"} {
		must(t, c.Checkout(t.Context(), 1, send(t, c, 1, text)))
		if got := checkedOut(d, 1); got != text {
			t.Errorf("got %q, want %q", got, text)
		}
	}
}
