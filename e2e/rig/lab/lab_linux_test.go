package lab

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

func TestTheWrapperRefusesThisMachinesOwnNetwork(t *testing.T) {
	output, err := exec.Command("sh", "-c", fmt.Sprintf(sshWrapper, "/proc/self/ns/net", "true", "config")).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "the lab has gone") {
		t.Errorf("got %v: %s", err, output)
	}
}
