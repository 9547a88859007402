package driver

import (
	"net/rpc"
	"strings"
	"syscall"
	"testing"

	"charter/internal/driver/depot"
	"charter/internal/job"
	"charter/internal/unit"
)

func TestLackOfRoomIsTheJobsFaultOnlyIfItsFolderIsTooLarge(t *testing.T) {
	folder := &job.Cargo{Size: 100 * unit.MiB, Files: 1}
	if veto := tooLarge(folder, depot.Status{Free: 150 * unit.MiB}, false); veto == nil || !strings.Contains(veto.Detail, "200 MiB, twice its size, and 150 MiB is free") {
		t.Errorf("got %+v", veto)
	}
	for _, host := range []depot.Status{{Unfit: "the disk is full"}, {Free: 300 * unit.MiB}} {
		if veto := tooLarge(folder, host, false); veto != nil {
			t.Errorf("on %+v, got %+v", host, veto)
		}
	}
}

func TestAQuotaIsTheHostsFaultOnlyIfItIsFullWithoutTheFolder(t *testing.T) {
	folder, ample := &job.Cargo{Size: 100 * unit.MiB}, unit.Bytes(1<<40)
	over := depot.OverQuota(rpc.ServerError("write blob: " + syscall.EDQUOT.Error()))
	if veto := tooLarge(folder, depot.Status{Free: ample}, over); veto == nil || !strings.Contains(veto.Detail, "quota leaves less") {
		t.Errorf("got %+v", veto)
	}
	if veto := tooLarge(folder, depot.Status{Free: ample, Unfit: "the disk quota is used up"}, over); veto != nil {
		t.Errorf("got %+v", veto)
	}
}
