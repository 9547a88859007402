package probe_test

import (
	"errors"
	"testing"

	"charter/internal/home"
	"charter/internal/probe"
	"charter/internal/site"
	"charter/internal/unit"
)

func TestAPoolIsAsLargeAsItsSmallestKnownHost(t *testing.T) {
	t.Setenv("PATH", "") // no ssh, so every host is down
	dir := home.Dir(t.TempDir())
	size := func(cpus unit.CPUs, memory unit.Bytes, gpus int64, gpuType string) probe.Size {
		return probe.Size{Resources: unit.Resources{CPUs: cpus * unit.CPU, Memory: memory, GPUs: gpus}, GPUType: gpuType}
	}
	err := probe.Remember(dir, []probe.Answer{
		{Host: "a", Report: probe.Report{Size: size(8, 16*unit.GiB, 2, "T4")}},
		{Host: "b", Report: probe.Report{Size: size(4, 64*unit.GiB, 4, "A100")}},
		{Host: "down", Err: errors.New("no route")},
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		hosts []string
		want  probe.Size
	}{
		{[]string{"down", "a"}, size(8, 16*unit.GiB, 2, "T4")},
		{[]string{"a", "b"}, size(4, 16*unit.GiB, 2, "")},
		{[]string{"down"}, size(1, unit.MaxMemory, 0, "")},
	} {
		if got, gpuType := probe.Sizes(dir)(&site.Pool{}, c.hosts); got != c.want.Resources || gpuType != c.want.GPUType {
			t.Errorf("%v: got %v %s, want %v", c.hosts, got, gpuType, c.want)
		}
	}
}
