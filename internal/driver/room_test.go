package driver

import (
	"strings"
	"testing"

	"charter/internal/driver/depot"
	"charter/internal/job"
	"charter/internal/unit"
)

func TestLackOfRoomIsTheJobsFaultOnlyIfItsFolderIsTooLarge(t *testing.T) {
	folder := &job.Cargo{Size: 100 * unit.MiB, Files: 1}
	if veto := tooLarge(folder, depot.Status{Free: 150 * unit.MiB}); veto == nil || !strings.Contains(veto.Detail, "200 MiB, twice its size, and 150 MiB is free") {
		t.Errorf("got %+v", veto)
	}
	for _, host := range []depot.Status{{Unfit: "the disk is full"}, {Free: 300 * unit.MiB}} {
		if veto := tooLarge(folder, host); veto != nil {
			t.Errorf("on %+v, got %+v", host, veto)
		}
	}
}
