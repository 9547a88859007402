package lwf_test

import (
	"fmt"
	"strings"
	"testing"

	"charter/internal/format/lwf"
	"charter/internal/workload"
)

const (
	bestEffortHour = `<start/><duration time="01:00:00"/>`
	oneVM          = `<node-set numnodes="1"><res type="CPU" amount="100"/></node-set>`
)

// file has its site on line 1, and then a request on each line.
func file(hosts string, requests ...string) string {
	if hosts != "" {
		hosts = "<site><nodes>" + hosts + "</nodes></site>"
	}
	return "<lease-workload>" + hosts + "<lease-requests>\n" + strings.Join(requests, "\n") + "\n</lease-requests></lease-workload>"
}

// request is for a lease that arrives after ten minutes.
func request(vms, terms string) string {
	return `<lease-request arrival="00:10:00"><lease><nodes>` + vms + "</nodes>" + terms + "</lease></lease-request>"
}

func nodeSet(count, percent, megabytes int) string {
	return fmt.Sprintf(`<node-set numnodes="%d"><res type="CPU" amount="%d"/><res type="Memory" amount="%d"/></node-set>`,
		count, percent, megabytes)
}

func read(t *testing.T, text string) *workload.Workload {
	t.Helper()
	w, err := lwf.Read("f", text)
	if err != nil {
		t.Fatal(err)
	}
	return w
}
