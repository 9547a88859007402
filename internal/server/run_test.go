package server_test

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"charter/api"
	"charter/internal/home"
	"charter/internal/server"
)

func TestANewServerAdoptsTasks(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	runsOn := r.run("echo ran >> runs; await later; echo on")
	endsUnseen := r.run("await meanwhile; echo unseen; echo ended > ended; exit 7")
	r.stop()
	r.touch("meanwhile")
	r.awaitFile("ended")
	r.start()

	equal(t, r.wait(endsUnseen).ExitCode, new(7))
	equal(t, r.output(endsUnseen, api.LogQuery{}), "\nunseen\n")
	equal(t, r.job(runsOn).State, api.Running)
	r.touch("later")
	equal(t, r.output(runsOn, api.LogQuery{Follow: true}), "\non\n")
	equal(t, r.job(runsOn).State, api.Done)
	equal(t, r.read("runs"), "ran\n")
}

func TestAFolderHasOneServer(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.stop()
	const rivals = 10
	r.exited = make(chan error, rivals)
	for range rivals {
		go func(exited chan<- error) { exited <- server.Run(r.ctx, r.config) }(r.exited)
	}
	for range rivals - 1 {
		if err := <-r.exited; !errors.Is(err, home.ErrServing) {
			t.Fatalf("a rival ended with %v", err)
		}
	}
	equal(t, r.wait(r.submit(r.script("true"))).State, api.Done)
}

func TestAServerLeavesOnlyWhenNoJobIsUnfinished(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const idleExit = 10 * time.Millisecond
	stays := func() {
		t.Helper()
		time.Sleep(20 * idleExit)
		equal(t, len(r.exited), 0)
	}
	waiting := r.submit(r.parked())
	r.config.IdleExit = idleExit
	r.restart()
	stays()

	running := r.run("await go")
	r.cancel(waiting)
	stays()

	r.touch("go")
	r.awaitExit()
	r.config.IdleExit = 0
	r.start()
	equal(t, r.job(running).State, api.Done)
}

func TestAServerLeavesWithItsFolder(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.submit(r.parked())
	check(t, os.RemoveAll(string(r.config.Home)))
	r.awaitExit()
	if _, err := os.Stat(string(r.config.Home)); err == nil {
		t.Error("the server made its folder anew")
	}
}

func TestAChangeToTheSiteFileIsNoticed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	status := r.status()
	equal(t, status, &api.Status{
		Version: "test", PID: os.Getpid(), Started: status.Started, Home: string(r.config.Home), Site: r.config.Home.Site(), Hosts: 2,
	})
	r.writeSite(twoHosts + "\ngrase: 1s")
	equal(t, r.status().SiteChanged, true)
	r.stop()
	contains(t, fmt.Sprint(r.tryToStart()), "site.yaml:2")
	r.writeSite(twoHosts)
}

func TestAHostWithARunningTaskIsForgottenOnlyOnRequest(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	id := r.run("await never")
	r.stop()
	r.writeSite("pools: {lab: {driver: local, hosts: [b]}}")
	contains(t, fmt.Sprint(r.tryToStart()), "--forget-missing-hosts")

	r.config.ForgetMissingHosts = true
	r.start()
	job := r.job(id)
	equal(t, []string{string(job.State), job.Attempts[0].Outcome}, []string{"failed", "lost"})
	r.awaitFile("stopped")
}
