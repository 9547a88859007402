package runner

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const fakeSMI = `#!/bin/sh
echo '0, GPU-aaaa-1111, Tesla V100-SXM2-16GB'
echo '1, GPU-bbbb-2222, Tesla V100-PCIE-32GB'
echo '2, GPU-cccc-3333, NVIDIA GeForce RTX 4090'
`

func TestProbeGPUs(t *testing.T) {
	const unset = "unset"
	withSMI, without := t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(withSMI, "nvidia-smi"), []byte(fakeSMI), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ path, visible, ids, model string }{
		{withSMI, unset, "0,1,2", ""},
		{withSMI, "1,0", "1,0", "V100"},
		{withSMI, "GPU-cccc", "GPU-cccc", "RTX4090"},
		{withSMI, "0,7,1", "0", "V100"},
		{withSMI, "0,0", "0", "V100"},
		{withSMI, "", "", ""},
		{without, unset, "", ""},
		{without, "4, 5", "4,5", ""},
		{without, "-1", "", ""},
		{without, "NoDevFiles", "", ""},
	} {
		t.Setenv("PATH", c.path)
		t.Setenv(envGPUs, c.visible)
		if c.visible == unset {
			os.Unsetenv(envGPUs)
		}
		m := Probe()
		if strings.Join(m.GPUs, ",") != c.ids || m.GPUType != c.model || m.Size.GPUs != int64(len(m.GPUs)) {
			t.Errorf("%+v: got %+v", c, m)
		}
		if m.Size.CPUs <= 0 || m.Size.Memory <= 0 {
			t.Errorf("the machine's size is %+v", m.Size)
		}
	}
}
