// Package history reads the prices and availability of spot markets, in the forms that people keep them in.
//
// Each file is read into tracks, one for each market that it tells of. The tracks of all the files are then
// given their names and times, and those of one market are merged.
package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"charter/internal/price"
	"charter/internal/unit"
)

// DefaultTick is the time between the probes of SkyPilot's traces, from which lists of prices come.
const DefaultTick = 195 * unit.Second

// Clock is what the times of a history count from.
type Clock int

// The clocks.
const (
	Seconds Clock = iota + 1 // from the start of a simulation
	Dates                    // from the Unix epoch
	Elapsed                  // from the first sample, whose date is not known
	ticks                    // a time is only a place in a list
)

// History is what some files say together.
type History struct {
	Markets []Market // by type and then zone
	Clock   Clock
	Span    unit.Span // from the first sample to the last
	Notes   []string  // what was left out or assumed; each begins with its file
}

// Market is the history of one type in one zone. Either name is empty if nothing gives it.
type Market struct {
	price.Series           // with no point that changes nothing
	End          unit.Time // of the last sample
	File         string    // the first that tells of it

	Priced bool // or else no point has a price
	Probed bool // or else no file gives its availability, and every point is up
}

// Options supplies what files leave out.
type Options struct {
	// Tick is the time between the prices of a list that goes with no availability. Zero is DefaultTick.
	Tick unit.Duration
	// TypeOf names the type of a market that no file names. It is given the GPUs that the file's name
	// gives, as in V100:1, or "". Without it those stand for the type.
	TypeOf func(gpus string) (string, error)
}

// Load reads files of any form, and merges what they say of each market.
func Load(paths []string, opts Options) (*History, error) {
	var (
		h       History
		tracks  []*track
		samples int
	)
	for _, path := range paths {
		f := &file{path: path, byName: map[rowName]*track{}, samples: samples}
		if err := f.read(); err != nil {
			return nil, err
		}
		tracks, h.Notes, samples = append(tracks, f.tracks...), append(h.Notes, f.notes...), f.samples
	}
	if err := nameTypes(tracks, opts.TypeOf); err != nil {
		return nil, err
	}
	slices.SortStableFunc(tracks, compareMarkets)
	markets := byMarket(tracks)
	if err := h.setClock(markets, cmp.Or(opts.Tick, DefaultTick)); err != nil {
		return nil, err
	}
	for _, tracks := range markets {
		m, err := merge(tracks)
		if err != nil {
			return nil, err
		}
		h.Markets = append(h.Markets, m)
	}
	h.measure()
	return &h, nil
}

// Keep leaves in the history only the markets that are wanted.
func (h *History) Keep(wanted func(Market) bool) {
	h.Markets = slices.DeleteFunc(h.Markets, func(m Market) bool { return !wanted(m) })
	h.measure()
}

func (h *History) measure() {
	h.Span = unit.Span{Start: unit.Never, End: -unit.Never}
	for _, m := range h.Markets {
		h.Span = unit.Span{Start: min(h.Span.Start, m.Points[0].At), End: max(h.Span.End, m.End)}
	}
}

func (h *History) note(path, format string, args ...any) {
	if note := path + ": " + fmt.Sprintf(format, args...); !slices.Contains(h.Notes, note) {
		h.Notes = append(h.Notes, note)
	}
}

// Name returns the market's type and zone, or its file if it has neither.
func (m Market) Name() string {
	if m.Type == "" || m.Zone == "" {
		return cmp.Or(m.Type, m.Zone, m.File)
	}
	return m.Type + " in " + m.Zone
}

func compareMarkets(a, b *track) int {
	return cmp.Or(cmp.Compare(strings.ToLower(a.machine), strings.ToLower(b.machine)), cmp.Compare(strings.ToLower(a.zone), strings.ToLower(b.zone)))
}

// byMarket splits tracks that are in order.
func byMarket(tracks []*track) (markets [][]*track) {
	for i, t := range tracks {
		if i == 0 || compareMarkets(tracks[i-1], t) != 0 {
			markets = append(markets, nil)
		}
		markets[len(markets)-1] = append(markets[len(markets)-1], t)
	}
	return markets
}
