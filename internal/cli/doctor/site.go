package doctor

import (
	"cmp"
	"context"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"charter/internal/home"
	"charter/internal/runner"
	"charter/internal/server"
	"charter/internal/site"
	"charter/internal/unit"
)

func checkSite(ctx context.Context, dir home.Dir, path string, machine runner.Machine) Findings {
	const subject = "site file"
	s, path, err := server.LoadSite(dir, path)
	if err != nil {
		return Findings{found(Problem, subject, "%v", err)}
	}
	path = cmp.Or(path, "none, so this machine is the only host")
	if len(s.Hosts) > 1 || len(s.Clouds) > 0 {
		path += ", with " + english.Plural(len(s.Hosts), "host", "")
	}
	if len(s.Clouds) > 0 {
		path += " and " + english.Plural(len(s.Clouds), "rented pool", "")
	}
	return slices.Concat(Findings{{OK, subject, path}}, checkClouds(s), checkHosts(ctx, s), checkSizes(s, machine))
}

func checkClouds(s *site.Site) (all Findings) {
	for _, cloud := range s.Clouds {
		subject, types := "pool "+cloud.Name, english.Plural(len(cloud.Types), "machine type", "")
		if cloud.Driver == "" {
			all = append(all, found(Warning, subject, "%s, which can be quoted but not rented; to rehearse, give it the driver local", types))
		} else {
			all = append(all, found(OK, subject, "%s, in rehearsal: each is this computer, and the money is pretended", types))
		}
	}
	for _, note := range s.Notes {
		all = append(all, Finding{Warning, "table", note})
	}
	return all
}

// checkSizes holds the sum of the local hosts against the one machine that they all are.
func checkSizes(s *site.Site, machine runner.Machine) Findings {
	check := func(subject string, amount func(unit.Resources) float64, show func(float64) string, excess string) Finding {
		stated := 0.0 // a million large hosts would overflow an integer
		for _, host := range s.Hosts {
			if pool := &s.Pools[host.Pool]; pool.Driver == site.LocalDriver {
				stated += amount(pool.Size)
			}
		}
		actual := amount(machine.Size)
		if stated > actual {
			return found(Warning, subject, "the site has %s and this machine %s, so %s", show(stated), show(actual), excess)
		}
		return found(OK, subject, "the site has %s of this machine's %s", show(stated), show(actual))
	}
	return Findings{
		check("CPUs", func(size unit.Resources) float64 { return float64(size.CPUs) },
			func(n float64) string { return humanize.Ftoa(n / float64(unit.CPU)) }, "tasks may be slow and run out of time"),
		check("memory", func(size unit.Resources) float64 { return float64(size.Memory) },
			func(n float64) string { return humanize.IBytes(uint64(n)) }, "tasks may be killed for memory"),
		check("GPUs", func(size unit.Resources) float64 { return float64(size.GPUs) },
			humanize.Ftoa, "tasks may be given GPUs that do not exist"),
	}
}
