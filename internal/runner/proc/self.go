package proc

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// Detached returns a command that runs this program again, in a session of its own.
func Detached(args ...string) (*exec.Cmd, error) {
	name, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find this program's file: %w", err)
	}
	return &exec.Cmd{
		Path:        image(name),
		Args:        append([]string{name}, args...),
		Dir:         "/", // so that it keeps no file system busy
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}, nil
}
