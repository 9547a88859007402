package driver

import (
	"fmt"
	"strings"
	"testing"

	"charter/internal/job"
	"charter/internal/runner/settle"
)

func TestAHistoryKeepsTheLastTwoThatDiffer(t *testing.T) {
	var h history
	for _, step := range []struct {
		attempt int
		version settle.Version
		want    string
	}{
		{1, "a", "1a"},
		{1, "b", "1a1b"},
		{1, "b", "1a1b"},
		{2, "c", "1b2c"},
	} {
		var got strings.Builder
		h = h.with(save{Attempt: step.attempt, Versions: []settle.Version{step.version}})
		for _, s := range h {
			fmt.Fprint(&got, s.Attempt, s.Versions[0])
		}
		if got.String() != step.want {
			t.Fatalf("after %+v: got %s", step, &got)
		}
	}
	if !h.betters(save{Attempt: 3, Versions: []settle.Version{""}}) {
		t.Error("a host that has lost its files would replace a save")
	}
}

func TestAStepOwnsOnlyACheckpointDirThatNoOtherWritesIn(t *testing.T) {
	other := job.Step{CheckpointDir: "ck/b", Outputs: []string{".", "out"}}
	for dir, want := range map[string]bool{"ck/a": true, "ck": false, "ck/b": false, "out/ck": false, ".": false} {
		if got := ownsCheckpointDir(&job.Spec{Steps: []job.Step{{CheckpointDir: dir}, other}}, 0); got != want {
			t.Errorf("%s: got %t", dir, got)
		}
	}
}
