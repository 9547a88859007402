package drivertest

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"

	"charter/internal/driver/depot"
	"charter/internal/runner"
)

// Main is a TestMain that lets the test binary stand in for charter, and for programs that not every
// machine has. A task's script calls those as "$TOOL":
//
//	setsid SCRIPT   runs a shell script in a new session, with an empty environment
//	hold MIB FILE   fills that much memory, and keeps it until the file exists
//	spin MS         uses that much CPU time
//	probe           prints the CPUs and memory that it may use
func Main(m *testing.M) {
	args := append(os.Args[1:], "", "", "") //nolint:gocritic // a padded copy
	amount, _ := strconv.Atoi(args[1])
	switch args[0] {
	case "runner":
		os.Exit(depot.Main(os.Args[2:]))
	case "setsid":
		_, err := syscall.Setsid()
		if err == nil {
			err = syscall.Exec("/bin/sh", []string{"sh", "-c", args[1]}, nil)
		}
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	case "hold":
		hold(amount<<20, args[2])
	case "spin":
		spin(time.Duration(amount) * time.Millisecond)
	case "probe":
		size := runner.Probe().Size
		fmt.Printf("%d %d\n", size.CPUs, size.Memory)
	default:
		// Under the race detector, each runner and keeper would linger for a second.
		os.Setenv("GORACE", "atexit_sleep_ms=0 "+os.Getenv("GORACE"))
		os.Exit(m.Run())
	}
}

func hold(size int, until string) {
	memory, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		panic(err)
	}
	for i := 0; i < size; i += os.Getpagesize() {
		memory[i] = 1
	}
	fmt.Println("full")
	for !exists(until) {
		time.Sleep(pollInterval)
	}
}

func spin(d time.Duration) {
	for usage := new(syscall.Rusage); time.Duration(usage.Utime.Nano()+usage.Stime.Nano()) < d; {
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, usage)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
