package lwf_test

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"charter/internal/format/lwf"
	"charter/internal/job"
	"charter/internal/unit"
	"charter/internal/workload"
)

const everyElement = `<?xml version="1.0"?>
<lease-workload name="night">
  <description>Rendering &amp; encoding</description>
  <attributes><attr name="origin" value="studio"/></attributes>
  <site>
    <resource-types names="CPU Memory"/>
    <nodes><node-set numnodes="3"><res type="CPU" amount="150"/></node-set></nodes>
  </site>
  <lease-requests>
    <lease-request arrival="00:00:01.50">
      <realduration time="00:20:00.00"/>
      <lease id="7" preemptible="True">
        <nodes>
          <node-set numnodes="2">
            <res type="CPU"><instance amount="100"/><instance amount="50"/></res>
            <res type="Memory" amount="768"/>
          </node-set>
        </nodes>
        <start><exact time="00:01:00"/></start>
        <duration time="25:00:00"/>
        <deadline time="2:03:04:05.25"/>
        <software><disk-image id="render.img" size="600"/></software>
        <extra><attr name="price" value="3"/></extra>
      </lease>
    </lease-request>
  </lease-requests>
</lease-workload>`

func TestEveryElement(t *testing.T) {
	want := []workload.Job{{
		Name: "7", Line: 10, Submit: 1500, Actual: []unit.Duration{20 * unit.Minute},
		Spec: job.Spec{
			Name: "7", Kind: job.Deadline, Start: 60_000, Deadline: unit.Time(51*unit.Hour + 4*unit.Minute + 5250),
			Steps: []job.Step{{
				Name: "7", Nodes: 2, Need: unit.Resources{CPUs: 1500, Memory: 768 * unit.MiB}, Limit: 25 * unit.Hour,
				Interrupt: job.Checkpoint, Image: &job.Image{Name: "render.img", Size: 600 * unit.MiB},
			}},
		},
	}}
	if w := read(t, everyElement); !reflect.DeepEqual(w.Jobs, want) || w.Notes != nil {
		t.Errorf("got %+v, with notes %q", w.Jobs, w.Notes)
	}
}

// outline gives each job's name, kind, interruption, VMs and run time, and the notes.
func outline(w *workload.Workload) string {
	var parts []string
	for _, j := range w.Jobs {
		step := j.Spec.Steps[0]
		parts = append(parts, fmt.Sprintf("%s %s %s %dx(%v) %v", j.Name, j.Spec.Kind, step.Interrupt, step.Nodes, step.Need, j.Actual[0]))
	}
	return strings.Join(append(parts, w.Notes...), "; ")
}

func TestLeases(t *testing.T) {
	const hour = `<duration time="01:00:00"/>`
	plain := request(oneVM, bestEffortHour)
	for _, c := range []struct{ name, requests, want string }{
		{"none", "<!-- " + plain + " -->", ""},
		{"immediate", request(oneVM, "<start><now/></start>"+hour+"<software><none/></software>"), "1 immediate never 1x(1 CPU) 1h"},
		{"reservation", request(oneVM, `<start><exact time="00:10:00"/></start>`+hour), "1 reservation never 1x(1 CPU) 1h"},
		{"out of order", plain + strings.Replace(plain, "00:10:00", "00:09:00", 1),
			"2 best-effort never 1x(1 CPU) 1h; 1 best-effort never 1x(1 CPU) 1h"},
		{"like node sets", request(oneVM+oneVM, bestEffortHour), "1 best-effort never 2x(1 CPU) 1h"},
		{"unlike node sets", request(nodeSet(1, 50, 512)+nodeSet(2, 100, 256), bestEffortHour),
			"1 best-effort never 3x(1 CPU, 512MiB) 1h; 1 lease given VMs of one size, which covers each size asked for (line 2)"},
		{"other resources", strings.Replace(plain, "<res", `<res type="Disk" amount="9"/><res`, 1),
			"1 best-effort never 1x(1 CPU) 1h; 1 lease given CPU and Memory only: other resources are not used (line 2)"},
		{"deadline without a start", request(oneVM, bestEffortHour+`<deadline time="09:00:00"/>`),
			"1 best-effort never 1x(1 CPU) 1h; 1 lease given no deadline: Haizea heeds one only with an exact start (line 2)"},
		{"overrun", strings.Replace(plain, "<lease>", `<realduration time="02:00:00"/><lease>`, 1),
			"1 best-effort never 1x(1 CPU) 1h; 1 lease clamped: real duration past the duration (line 2)"},
		{"no duration", request(oneVM, `<start/><duration time="00:00:00"/>`), "1 lease left out: duration zero (line 2)"},
		{"untimely", request(oneVM, `<start><exact time="00:09:00"/></start>`+hour) +
			request(oneVM, `<start><exact time="03:00:00"/></start><deadline time="02:00:00"/>`+hour) + plain,
			"3 best-effort never 1x(1 CPU) 1h; 2 leases left out: start or deadline out of order, or over 5 years ahead (first on line 2)"},
	} {
		if got := outline(read(t, file(nodeSet(4, 100, 512), c.requests))); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{everyElement, "<!-- -->", "1: the file: <lease-workload> is missing"},
		{"</lease-workload>", "", "27: not valid XML: unexpected EOF"},
		{"</lease-workload>", "</lease-workload><lease-workload/>", "27: <lease-workload>: one too many in the file"},
		{"&amp;", "&secret;", "3: not valid XML: invalid character entity"},
		{"&amp;", strings.Repeat("x", 17<<20), "3: more than 16 MiB without a complete <lease-request>"},
		{"<deadline", "<dedline", `21: <dedline>: not expected in <lease>; did you mean "deadline"?`},
		{"<start>", strings.Repeat("<start>", 1e5), "19: <start>: not expected in <start>"},
		{"<exact", "<now/><exact", "19: <exact>: one too many in <start>"},
		{`<exact time="00:01:00"/>`, "\n00:01:00", `20: stray text "00:01:00" in <start>`},
		{`"25:00:00"/>`, `"25:00:00">`, "21: <deadline>: <duration> holds no elements"},
		{`<duration time="25:00:00"/>`, "", "12: <lease>: <duration> is missing"},
		{"arrival", "submit", "10: <lease-request>: the attribute arrival is missing"},
		{"25:00:00", "25:00", `20: <duration>: time: "25:00" is not a time`},
		{"25:00:00", "4000:00:00:00", "12: <lease>: time: 4000d is out of range"},
		{"00:20:00.00", "-00:20:00", `11: <realduration>: time: "-00:20:00" is not a time`},
		{"True", "yes", `12: <lease>: preemptible: "yes" is neither true nor false`},
		{`numnodes="2"`, `numnodes="0"`, `14: <node-set>: numnodes: "0" is not a whole number from 1`},
		{`"150"/></node-set>`, `"150"/></node-set>` + nodeSet(1e6, 1, 1), "7: <node-set>: too many nodes"},
		{`type="CPU" amount`, `type="GPU" amount`, "7: <node-set>: no CPU"},
		{`"50"`, `"100000000"`, "15: <res>: the amounts add up to more than 1000000"},
		{`"600"`, `"600MB"`, `22: <disk-image>: size: "600MB" is not a whole number`},
		{"render.img", strings.Repeat("x", 257), "22: <disk-image>: id: 257 bytes is too long"},
		{"</lease-requests>", strings.Replace(request(oneVM, bestEffortHour), "<lease>", `<lease id="7">`, 1),
			`26: <lease>: the lease on line 12 is also named "7"`},
	} {
		_, err := lwf.Read("f", strings.Replace(everyElement, c.old, c.new, 1))
		if err == nil || !strings.HasPrefix(err.Error(), "f:"+c.want) {
			t.Errorf("%.40q: got %v, want %s", c.new, err, c.want)
		}
	}
}

func TestTheSizeLimitIsForEachRequest(t *testing.T) {
	padded := request(oneVM, bestEffortHour+strings.Repeat(" ", 9<<20))
	if w := read(t, file("", padded, padded)); len(w.Jobs) != 2 {
		t.Errorf("got %d jobs, want 2", len(w.Jobs))
	}
}

func FuzzRead(f *testing.F) {
	f.Add(everyElement)
	f.Add(file(nodeSet(2, 400, 900)+oneVM, request(oneVM, bestEffortHour), request(nodeSet(2, 50, 64), bestEffortHour)))
	placed := regexp.MustCompile(`^f:\d+: `)
	f.Fuzz(func(t *testing.T, text string) {
		w, err := lwf.Read("f", text)
		if err != nil {
			if !placed.MatchString(err.Error()) {
				t.Fatalf("no line in %q", err)
			}
			return
		}
		if len(w.Site.Hosts) == 0 || w.Site.SaveRate <= 0 {
			t.Fatalf("the site is %+v", w.Site)
		}
		for i, j := range w.Jobs {
			inOrder := i == 0 || w.Jobs[i-1].Submit <= j.Submit
			if err := j.Spec.Validate(j.Submit); err != nil || !inOrder || j.Actual[0] > j.Spec.Steps[0].Limit {
				t.Fatalf("job %d is %+v: %v", i, j, err)
			}
		}
	})
}
