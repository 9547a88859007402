package cargo

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// BenchmarkBesideRsync takes a folder through two stores to a checkout, with no network, so it shows the cost in
// processor and disk alone.
func BenchmarkBesideRsync(b *testing.B) {
	for name, files := range map[string]func() tree{
		"256MiB":     func() tree { return tree{"large": noise(256 << 20)} },
		"20000files": func() tree { return manyFiles(20_000) },
	} {
		b.Run(name, func(b *testing.B) {
			dir, spent := files().write(b, b.TempDir()), map[string]time.Duration{}
			timed := func(phase string, do func()) {
				began := time.Now()
				do()
				spent[phase] += time.Since(began)
			}
			for b.Loop() {
				var id ID
				server, host := newStore(b), newStore(b)
				check(b, syncAll(must(os.Open(dir))))
				timed("submit", func() { id, _ = push(b, dir, server) })
				timed("send", func() { check(b, connect(b, host).Push(b.Context(), server, id, nil)) })
				timed("checkout", func() { checkOutID(b, host, id) })
				timed("rsync", func() { check(b, exec.Command("rsync", "-a", dir+"/", filepath.Join(b.TempDir(), "copy")).Run()) })
			}
			for phase, total := range spent {
				b.ReportMetric(float64(total.Milliseconds())/float64(b.N), phase+"-ms")
			}
		})
	}
}

func BenchmarkAHarvestOfNothing(b *testing.B) {
	f := checkOut(b, manyFiles(10_000))
	for name, named := range map[string]string{"1file": "d0/f0", "10000files": "."} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				equal(b, must(f.Harvest(b.Context(), []string{named})), ID{})
			}
		})
	}
}
