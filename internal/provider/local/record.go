package local

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"charter/internal/job"
	"charter/internal/ledger"
	"charter/internal/price"
	"charter/internal/unit"
	"charter/internal/world"
)

// Record is a machine as its provider has it.
type Record struct {
	ID      ledger.MachineID `json:"id"`
	Job     job.ID           `json:"job"`
	Ordered unit.Time        `json:"ordered"`
	Tariff  price.Tariff     `json:"tariff"`

	Billed bool          `json:"billed"` // it was launched
	Life   unit.Span     `json:"life"`   // whose end may be yet to come
	Ready  unit.Time     `json:"ready"`
	Ending ledger.Ending `json:"ending"` // why it ends then; empty until the first order
	Detail string        `json:"-"`
}

// Bill returns what the machine costs if no other order comes for it.
func (r Record) Bill() unit.Money {
	if !r.Billed {
		return 0
	}
	return r.Tariff.Bill(r.Life.Length())
}

// after returns the record as an order leaves it.
func (r Record) after(order world.Order, now unit.Time, boot unit.Duration) Record {
	_, rent := order.(world.Rent)
	switch {
	case r.Ending == "" && !rent:
		r.Ending = ledger.GivenBack
	case r.Ending == "":
		r.Billed, r.Life, r.Ready, r.Ending = true, now.For(order.For().Told), r.Ordered.Add(boot), ledger.Unfunded
	case r.Ending != ledger.Unfunded || now >= r.Life.End: // nothing brings it back
	case rent:
		r.Life.End = max(r.Life.End, r.Life.Start.Add(order.For().Told))
	default:
		r.Life.End, r.Ending = max(now, r.Life.Start), ledger.GivenBack
	}
	return r
}

const suffix = ".json"

// path has the time in it, since the numbers start again from 1 if the server's store is deleted.
func (r Record) path(folder string) string {
	return filepath.Join(folder, fmt.Sprintf("%d.%d%s", r.ID, r.Ordered, suffix))
}

// write outlasts the server, but does not wait for the disk: a machine whose record is lost has died.
func (r Record) write(folder string) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	partial := r.path(folder) + ".part"
	if err := os.WriteFile(partial, text, 0o600); err != nil {
		return err
	}
	return os.Rename(partial, r.path(folder))
}

func read(path string) (r Record, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err != nil {
		err = fmt.Errorf("its record cannot be read: %w", err)
	}
	return r, err
}

// Records returns every machine that is on record in a folder.
func Records(folder string) (records []Record, err error) {
	files, err := os.ReadDir(folder)
	for _, file := range files {
		if strings.HasSuffix(file.Name(), suffix) {
			r, readErr := read(filepath.Join(folder, file.Name()))
			records, err = append(records, r), errors.Join(err, readErr)
		}
	}
	return records, err
}
