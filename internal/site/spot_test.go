package site_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"charter/internal/site"
	"charter/internal/unit"
)

// spotFiles are in a folder whose name would be a pattern.
var spotFiles = map[string]string{
	"one.csv":  oneType,
	"two.csv":  catalogHeader + ",SpotPrice,AcceleratorName,AcceleratorCount\nelm,2,8,0.1,,,\nOak,8,64,3,0.9,V100,1\n",
	"own.csv":  "time,type,zone,available,price\n-60,ELM,b,1,0.03\n-60,elm,a,0,0.02\n0.5,elm,a,1,0.02\n9,ash,a,1,1\n",
	"days.csv": "2020-01-01 00:00,0.01\n2020-01-02 00:00,0.02\n2020-01-03 00:00,0.03\n",

	"us-east-1a_v100_1.json": `{"metadata": {"gap_seconds": 60}, "data": [1, 0, 2]}`,
	"us-west-2a_v100_1.json": `{"metadata": {"gap_seconds": 60}, "data": [0, 0, 0]}`,
}

func loadSpot(t testing.TB, opts site.Options, settings string) (*site.Site, error) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "[x]")
	err := os.Mkdir(dir, 0o700)
	for name, text := range spotFiles {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	return site.Parse(filepath.Join(dir, "site.yaml"), []byte("pools:\n  sky: {"+settings+"}"), opts)
}

func describeTrace(spot *site.Spot) string {
	var words []string
	for _, series := range spot.Trace {
		words = append(words, series.Type+"/"+series.Zone)
		for _, p := range series.Points {
			words = append(words, fmt.Sprintf("%s:%t:%d", unit.AppendSeconds(nil, int64(p.At)), p.Up, p.Price/(unit.Dollar/100)))
		}
	}
	return strings.Join(words, " ")
}

func TestSpotSettings(t *testing.T) {
	for _, c := range []struct {
		opts           site.Options
		settings, want string
	}{
		{simulated, "spot: {trace: days.csv}", "only false, visible false, notice 0s, bid 0, refund false, extras 0"},
		// 30 GiB at $0.16 for 672 hours, and $0.005 for the address.
		{site.Options{}, "spot: {trace: days.csv}", "only false, visible false, notice 2m, bid 0, refund false, extras 12143"},
		{simulated, "markets: [Spot], billing: {refund_reclaimed: true}, spot: {trace: days.csv, visible: yes, notice: 30s, max_price: $0.5}",
			"only true, visible true, notice 30s, bid 500000, refund true, extras 0"},
	} {
		s, err := loadSpot(t, c.opts, "catalog: one.csv, "+c.settings)
		if err != nil {
			t.Fatal(err)
		}
		cloud := s.Clouds[0]
		got := fmt.Sprintf("only %t, visible %t, notice %v, bid %d, refund %t, extras %d",
			cloud.SpotOnly, cloud.Spot.Visible, cloud.Spot.Notice, cloud.Spot.MaxPrice, cloud.Spot.Refund, cloud.Types[0].Extras)
		if got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.settings, got, c.want)
		}
	}
	if s, err := loadSpot(t, simulated, "catalog: one.csv, markets: [on-demand], spot: {trace: days.csv}"); err != nil || s.Clouds[0].Spot != nil {
		t.Errorf("a market that is not listed is open, or %v", err)
	}
}

func TestTrace(t *testing.T) {
	for _, c := range []struct {
		opts                 site.Options
		settings, want, note string
	}{
		{simulated, "catalog: one.csv, spot: {trace: own.csv}", "elm/a -60:false:2 0.5:true:2 elm/b -60:true:3", "ash in a left out"},
		{simulated, "catalog: one.csv, spot: {trace: days.csv}", "elm/default -86400:true:1 0:true:2 86400:true:3", "time zero is 2020-01-02 00:00"},
		{simulated, "catalog: two.csv, spot: {trace: days.csv, type: oak, start: 2020-01-03}", "Oak/default -172800:true:1 -86400:true:2 0:true:3", ""},
		{site.Options{}, "catalog: one.csv, spot: {trace: days.csv, start: 1d}", "elm/default 1577836800:true:1 1577923200:true:2 1578009600:true:3", ""},
		{site.Options{}, "catalog: two.csv, spot: {trace: us-west-2a_v100_1.json, start: 2020-01-01}", "Oak/us-west-2a 1577836800:false:90", ""},
		{simulated, "catalog: two.csv, spot: {trace: [us-*.json, us-east*], start: 1m}",
			"Oak/us-east-1a -60:true:90 0:false:90 60:true:90 Oak/us-west-2a -60:false:90", ""},
		{simulated, "catalog: one.csv, region: us-west-2, spot: {trace: us-*.json, start: 0s, price: 0.04}",
			"elm/us-west-2a 0:false:4", "elm in us-east-1a left out: the zone is not in the pool's region"},
	} {
		s, err := loadSpot(t, c.opts, c.settings)
		if err != nil {
			t.Errorf("%s: %v", c.settings, err)
		} else if got := describeTrace(s.Clouds[0].Spot); got != c.want || !strings.Contains(fmt.Sprint(s.Notes), c.note) {
			t.Errorf("%s:\n got %s %q\nwant %s %q", c.settings, got, s.Notes, c.want, c.note)
		}
	}
}

func TestSpotErrors(t *testing.T) {
	for settings, want := range map[string]string{
		"catalog: one.csv, markets: [spott]":                       "unknown market",
		"catalog: one.csv, spot: {visible: true}":                  "spot: a spot market needs its history",
		"catalog: one.csv, spot: {trace: [days.csv, x*.csv]}":      "site.yaml:2:52: trace: there is no file",
		"catalog: one.csv, spot: {trace: days.csv, max_price: 0}":  "max_price: no spot machine costs less than nothing",
		"catalog: one.csv, spot: {trace: days.csv, price: 0}":      "price: no machine is free",
		"catalog: one.csv, spot: {trace: days.csv, start: 3d}":     "start: the history runs from 2020-01-01 00:00 to 2020-01-03 00:00",
		"catalog: one.csv, spot: {trace: days.csv, type: oak}":     `type: the pool rents no type "oak"`,
		"catalog: two.csv, spot: {trace: days.csv}":                "days.csv: it does not name its machine type; add type: NAME under spot",
		"catalog: two.csv, types: oak, spot: {trace: own.csv}":     "no market is left",
		"catalog: one.csv, spot: {trace: us-*.json}":               "has no prices for elm in us-east-1a",
		"catalog: two.csv, spot: {trace: us-*, start: 2020-01-01}": "start: the history has no dates",
		"catalog: one.csv, spot: {trace: [own.csv, days.csv]}":     "one has dates and the other seconds",
	} {
		if _, err := loadSpot(t, simulated, settings); err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s:\n got %v\nwant %s", settings, err, want)
		}
	}
	if _, err := loadSpot(t, site.Options{}, "catalog: one.csv, spot: {trace: own.csv}"); err == nil || !strings.Contains(err.Error(), "it has no dates") {
		t.Errorf("a server took seconds for dates: %v", err)
	}
}
