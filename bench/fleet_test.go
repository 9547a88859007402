package bench

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"charter/e2e/rig"
)

// BenchmarkFleetScaling sets the CPU time of replaying one job of many tasks on rented machines beside that of a
// tenth as many. The tasks beat their limits, so the job is planned again and again. The target is 12.
func BenchmarkFleetScaling(b *testing.B) {
	binary, dir := rig.Build(b), b.TempDir()
	write := func(name, text string) string {
		must(b, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
		return filepath.Join(dir, name)
	}
	write("catalog.csv", "InstanceType,vCPUs,MemoryGiB,Price\nsmall,2,8,0.1\nmedium,8,32,0.39\nlarge,32,64,1.5\n")
	write("spot.csv", randomMarket("large", 0.5))
	site := write("site.yaml", `pools: {sky: {catalog: catalog.csv, max_machines: 100, boot: 90s, billing: {unit: 1s, minimum: 60s},
  markets: [on-demand, spot], spot: {trace: spot.csv, visible: true, notice: 2m}}}`)
	array := func(tasks int, interrupt string) string {
		return fmt.Sprintf("id,array,duration,actual,deadline,budget,interrupt\nsweep,1-%d,600,377,172800,100000,%s\n", tasks, interrupt)
	}
	for _, kind := range []struct {
		name, interrupt string
		tenth           int
		workload        func(tasks int, interrupt string) string
	}{
		{"array", "never", 30_000, array}, {"graph", "never", 3000, randomGraph},
		{"array on spot", "restart", 30_000, array}, {"graph on spot", "restart", 3000, randomGraph},
	} {
		b.Run(kind.name, func(b *testing.B) {
			replay := func(tasks int) func() float64 {
				return cpuOf(b, binary, "sim", write(fmt.Sprint(tasks, ".csv"), kind.workload(tasks, kind.interrupt)), "--site", site)
			}
			compareMeasures(b, replay(10*kind.tenth), replay(kind.tenth))
		})
	}
}

// randomGraph returns one job in ten layers, in which each task waits for two of the layer before.
func randomGraph(tasks int, interrupt string) string {
	random, width := rand.New(rand.NewPCG(1, 0)), tasks/10
	var text strings.Builder
	text.WriteString("id,job,after,cpus,duration,actual,deadline,budget,interrupt\n")
	for id := range tasks {
		limit, after := 60+random.IntN(1200), ""
		if first := (id/width - 1) * width; id >= width {
			after = fmt.Sprint("t", first+random.IntN(width/2), " t", first+width/2+random.IntN(width/2))
		}
		fmt.Fprintf(&text, "t%d,flow,%s,%d,%d,%d,172800,100000,%s\n", id, after, 1+random.IntN(2), limit, limit/3+random.IntN(limit*2/3), interrupt)
	}
	return text.String()
}

// randomMarket returns a month before time zero and a week after, in which one zone is up three quarters of the time.
func randomMarket(machineType string, price float64) string {
	random := rand.New(rand.NewPCG(2, 0))
	var text strings.Builder
	text.WriteString("time,type,zone,available,price\n")
	for at, up := -30*86400, 1; at < 7*86400; at, up = at+1+random.IntN(3600*(1+2*up)), 1-up {
		fmt.Fprintf(&text, "%d,%s,a,%d,%g\n", at, machineType, up, price)
	}
	return text.String()
}
