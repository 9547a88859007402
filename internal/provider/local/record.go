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
	"charter/internal/site"
	"charter/internal/unit"
	"charter/internal/world"
)

// Record is a machine as its provider has it.
type Record struct {
	ID      ledger.MachineID `json:"id"`
	Job     job.ID           `json:"job"`
	Ordered unit.Time        `json:"ordered"`
	Tariff  price.Tariff     `json:"tariff"`
	Bid     unit.Money       `json:"bid,omitempty"` // zero on demand

	Billed  bool      `json:"billed"` // it was launched
	Ready   unit.Time `json:"ready"`
	Warning unit.Time `json:"warning"` // when its reclaim is announced, or Never
	Doom    unit.Time `json:"doom"`    // when it is reclaimed if it lives so long, or Never

	// If no other order comes for it:
	Life   unit.Span     `json:"life"`
	Bill   unit.Money    `json:"bill"`
	Ending ledger.Ending `json:"ending"` // empty until the first order
	Detail string        `json:"-"`
}

func (r Record) lives(now unit.Time) bool {
	return now < r.Life.End && (r.Ending == ledger.Unfunded || r.Ending == ledger.Reclaimed)
}

// after returns the record as an order leaves it.
func (r Record) after(order world.Order, now unit.Time, boot unit.Duration, market site.Market) Record {
	_, rent := order.(world.Rent)
	switch {
	case r.Ending == "" && !rent:
		r.Ending = ledger.GivenBack
	case r.Ending == "" && r.Bid > 0 && !market.Grants(now, r.Bid):
		r.Ending = ledger.NoCapacity
	case r.Ending == "":
		if r.Billed, r.Life.Start, r.Ready, r.Warning, r.Doom = true, now, r.Ordered.Add(boot), unit.Never, unit.Never; r.Bid > 0 {
			r.Warning, r.Doom = market.Reclaim(now, r.Bid)
		}
		r.endAt(now.Add(order.For().Told), ledger.Unfunded, market)
	case !r.lives(now): // nothing brings it back
	case rent:
		r.endAt(max(now, r.Life.Start.Add(order.For().Told)), ledger.Unfunded, market)
	default:
		r.endAt(max(now, r.Life.Start), ledger.GivenBack, market)
	}
	return r
}

// endAt has a machine end at a time, unless it is reclaimed first.
func (r *Record) endAt(end unit.Time, why ledger.Ending, market site.Market) {
	if r.Life.End, r.Ending = end, why; r.Doom <= end {
		r.Life.End, r.Ending = r.Doom, ledger.Reclaimed
	}
	if r.Bill = r.Tariff.Bill(r.Life.Length()); r.Bid > 0 {
		r.Bill = market.Charge(r.Tariff, r.Bid, r.Life, r.Ending == ledger.Reclaimed)
	}
}

// reading returns what a living spot machine has cost by now.
func (r Record) reading(now unit.Time, market site.Market) (reading ledger.Reading) {
	if r.Bid > 0 {
		reading.Life, reading.Amount = market.SoFar(r.Tariff, r.Bid, unit.Span{Start: r.Life.Start, End: max(now, r.Life.Start)})
	}
	return reading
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
