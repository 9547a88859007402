package site

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"charter/internal/format/history"
	"charter/internal/format/yamlfile"
	"charter/internal/job"
	"charter/internal/spelling"
	"charter/internal/unit"
)

const (
	onDemandMarket = "on-demand"
	spotMarket     = "spot"
)

// statedSpot is what the file says of a spot market, before its trace is read.
type statedSpot struct {
	Spot
	files                 []string
	price                 unit.Money // for availability that comes with none
	tick                  unit.Duration
	trace, start, machine yamlfile.Entry // the last two make sense only beside the history and the catalog
}

func parseMarket(name string) (string, error) {
	markets := []string{onDemandMarket, spotMarket}
	if !slices.Contains(markets, strings.ToLower(name)) {
		return "", fmt.Errorf("unknown market %.40q; %s", name, spelling.Hint(name, markets))
	}
	return strings.ToLower(name), nil
}

// openSpot gives a cloud that has its types the spot market that its settings describe, if they allow one.
func (s *Site) openSpot(c *statedCloud, settings []yamlfile.Entry, opts Options) error {
	stated := statedSpot{Spot: Spot{Refund: c.refund}}
	if !opts.Simulated {
		stated.Notice = 2 * unit.Minute
	}
	entry := child(settings, "spot")
	if err := readMapping(entry, func(setting yamlfile.Entry) error { return stated.read(setting, opts.base) }); err != nil {
		return err
	}
	switch {
	case c.markets == nil && entry.Key == "", c.markets != nil && !slices.Contains(c.markets, spotMarket):
		return nil
	case entry.Key == "":
		return child(settings, "markets").Errorf("a spot market needs its history; add spot: {trace: FILE}")
	case stated.files == nil:
		return entry.Errorf("a spot market needs its history; add trace: FILE")
	}
	c.Spot, c.SpotOnly = &stated.Spot, c.markets != nil && !slices.Contains(c.markets, onDemandMarket)
	return s.readTrace(c, &stated, opts)
}

func (p *statedSpot) read(setting yamlfile.Entry, base string) (err error) {
	switch setting.Key {
	case "trace":
		p.trace = setting
		_, err = readList(setting, func(pattern string) (string, error) { return pattern, p.addFiles(base, pattern) })
	case "visible":
		p.Visible, err = setting.Bool()
	case "notice":
		p.Notice, err = yamlfile.Parse(setting, unit.ParseDuration)
	case "max_price":
		p.MaxPrice, err = yamlfile.Parse(setting, job.ParseMaxPrice)
	case "price":
		if p.price, err = yamlfile.Parse(setting, unit.ParsePrice); err == nil && p.price == 0 {
			err = setting.Errorf("no machine is free; give dollars an hour")
		}
	case "tick":
		p.tick, err = yamlfile.Parse(setting, history.ParseTick)
	case "start":
		p.start = setting
	case "type":
		p.machine = setting
	default:
		err = setting.Unknown("trace", "visible", "notice", "max_price", "price", "tick", "start", "type")
	}
	return err
}

// addFiles adds the file of this name, or else those that match it as a pattern.
func (p *statedSpot) addFiles(base, pattern string) error {
	path, err := resolvePath(base, pattern)
	if err != nil {
		return err
	}
	paths := []string{path}
	if _, err := os.Stat(path); err != nil {
		folder, _ := filepath.Abs(base) // resolvePath has not failed on either
		whole, _ := resolvePath(patternQuoter.Replace(folder), pattern)
		if paths, _ = filepath.Glob(whole); paths == nil {
			return noFile(path)
		}
	}
	p.files = appendNew(p.files, paths...)
	return nil
}

// patternQuoter keeps the name of the site's folder from being read as a pattern.
var patternQuoter = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
