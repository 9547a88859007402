package wfformat_test

import (
	"fmt"
	"strings"
	"testing"

	"charter/internal/format/wfformat"
	"charter/internal/workload"
)

// The child comes first, one link is given only by the parent, and the runs are in another order.
const recorded = `{"name": "mosaic", "schemaVersion": "1.5", "workflow": {
"execution": {"machines": [{"cpu": {"coreCount": 4}}, {"nodeName": "x"}, {"cpu": {"coreCount": 4}}], "tasks": [
  {"id": "right", "runtimeInSeconds": 0, "coreCount": 0.5},
  {"id": "join", "runtimeInSeconds": 108.672, "command": {"program": "cat"}},
  {"id": "left", "runtimeInSeconds": 2e1, "coreCount": 2, "memoryInBytes": 1048576.0}]},
"specification": {"tasks": [
  {"name": "step", "id": "join", "parents": ["left"], "children": []},
  {"name": "step", "id": "left", "parents": [], "children": ["join"]},
  {"name": "step", "id": "right", "children": ["join"]}]}}}`

func outline(w *workload.Workload) string {
	j := w.Jobs[0]
	lines := []string{j.Name}
	for i, step := range j.Spec.Steps {
		lines = append(lines, fmt.Sprintf("%s%v %v/%v %v", step.Name, step.After, j.Actual[i], step.Limit, step.Need))
	}
	if w.Site != nil {
		lines = append(lines, fmt.Sprintf("%d of %v", len(w.Site.Hosts), w.Site.Pools[0].Size))
	}
	return strings.Join(append(lines, w.Notes...), "; ")
}

func TestWorkflows(t *testing.T) {
	for text, want := range map[string]string{
		recorded: "mosaic; left[] 20s/20s 2 CPUs, 1MiB; right[] 0.001s/0.001s 0.5 CPUs; join[0 1] 1m48.672s/1m48.672s 1 CPU; 2 of 4 CPUs, 1024TiB; " +
			"1 task given a millisecond: the run time is zero (line 9); 1 task given 1 CPU: there is no core count (line 7)",
		`{"workflow": {"tasks": [{"name": "a", "id": "ID1", "runtimeInSeconds": 1, "cores": 1},
			{"name": "b", "id": "ID2", "parents": ["a"], "runtimeInSeconds": 2, "cores": 2}]}}`: "workflow; a[] 1s/1s 1 CPU; b[0] 2s/2s 2 CPUs",
		`{"workflow": {"machines": [{"cpu": {"count": 1}, "memoryInBytes": 2048}], "tasks": [{"name": "a", "runtimeInSeconds": 1, "cores": 8}]}}`: "workflow; " +
			"a[] 1s/1s 8 CPUs; 1 of 8 CPUs, 2KiB; its own site is enlarged, since tasks need up to 8 CPUs",
	} {
		if w, err := wfformat.Read("f", text); err != nil || !wfformat.Recognizes(text) {
			t.Errorf("%s: not read: %v", text, err)
		} else if got := outline(w); got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestErrorsNameThePlace(t *testing.T) {
	for _, c := range []struct{ old, replacement, want string }{
		{`["left"]`, `["lift"]`, `7:3: task "join" has the parent or child "lift"`},
		{`"parents": []`, `"parents": ["join"]`, `7:3: a cycle: "join" (line 7) waits for "left" (line 8) waits for "join"`},
		{`"id": "right", "children"`, `"id": "left", "children"`, `9:3: task "left": give each task its own id`},
		{`{"id": "right"`, `{"id": "wrong"`, `3:3: task "wrong": each run must be`},
		{`{"id": "right"`, `{"id": "join"`, `4:3: task "join": each run must be`},
		{`"runtimeInSeconds": 0,`, ``, `9:3: task "right" has no runtimeInSeconds`},
		{`2e1`, `"20"`, `5:3: runtimeInSeconds cannot be a JSON string`},
		{`2e1`, `-1`, `8:3: time: in step "left", -1s is out of range`},
		{`1048576.0`, `1e300`, `8:3: memory: in step "left"`},
		{`2e1`, `2,1`, `5:40: the JSON is damaged`},
		{`]}}}`, `]`, `9:56: the JSON is damaged or cut short`},
		{`"specification"`, `"jobs"`, `1:1: no tasks`},
		{`{"nodeName": "x"}`, `"x"`, `2:55: expected a value that begins with {`},
	} {
		_, err := wfformat.Read("f", strings.Replace(recorded, c.old, c.replacement, 1))
		if err == nil || !strings.HasPrefix(err.Error(), "f:"+c.want) {
			t.Errorf("%s: got %v, want %s", c.replacement, err, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(recorded)
	f.Fuzz(func(t *testing.T, text string) {
		w, err := wfformat.Read("f", text)
		if err != nil {
			return
		}
		if j := w.Jobs[0]; j.Spec.Validate(0) != nil || len(j.Actual) != len(j.Spec.Steps) {
			t.Fatalf("got %+v", j)
		}
	})
}
