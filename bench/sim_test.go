package bench

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"charter/e2e/rig"
)

var swfLog = flag.String("swf", "", "a gzipped SWF log for BenchmarkReplay")

// cpuOf returns a function that runs a command, and measures the CPU time of it and its children.
func cpuOf(b *testing.B, name string, args ...string) func() float64 {
	b.Helper()
	return func() float64 {
		cmd := exec.Command(name, args...)
		if output, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, output)
		}
		return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds() * 1000
	}
}

// BenchmarkReplay sets the CPU time of a replay under EASY beside that of unpacking and summing the log.
// The target is 10.
func BenchmarkReplay(b *testing.B) {
	if *swfLog == "" {
		b.Skip("name a log with -swf")
	}
	compareMeasures(b, cpuOf(b, rig.Build(b), "sim", *swfLog, "--policy", "queue=easy"),
		cpuOf(b, "sh", "-c", `gzip -dc "$0" | awk '{s+=$4*$5}'`, *swfLog))
}

// BenchmarkReplayScaling sets the CPU time of many random jobs beside that of a tenth as many. The target is 12.
func BenchmarkReplayScaling(b *testing.B) {
	binary, dir := rig.Build(b), b.TempDir()
	site := filepath.Join(dir, "site.yaml")
	must(b, os.WriteFile(site, []byte("pools: {lab: {hosts: 256, exclusive: true}}\nsave: 30s\nrestore: 30s\n"), 0o666))
	for kind, tenth := range map[string]int{"best-effort": 100_000, "deadline": 20_000} {
		b.Run(kind, func(b *testing.B) {
			replay := func(jobs int) func() float64 {
				path := filepath.Join(dir, fmt.Sprint(kind, jobs, ".csv"))
				must(b, os.WriteFile(path, randomJobs(jobs, kind == "deadline"), 0o666))
				return cpuOf(b, binary, "sim", path, "--site", site)
			}
			compareMeasures(b, replay(10*tenth), replay(tenth))
		})
	}
}

// randomJobs returns a workload that keeps 256 hosts about 85% busy.
func randomJobs(jobs int, deadlines bool) []byte {
	random := rand.New(rand.NewPCG(1, 0))
	var text strings.Builder
	text.WriteString("id,submit,nodes,duration,actual,deadline,interrupt\n")
	submit := 0
	for id := range jobs {
		submit += random.IntN(400)
		limit, terms := 60+random.IntN(7200), ","
		if deadlines {
			terms = fmt.Sprint(submit+limit*(2+random.IntN(4)), ",checkpoint")
		}
		fmt.Fprintf(&text, "%d,%d,%d,%d,%d,%s\n", id, submit, 1<<random.IntN(7), limit, limit/3+random.IntN(limit*2/3), terms)
	}
	return []byte(text.String())
}
