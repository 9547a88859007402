package sshlink

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"charter/internal/site"
)

// parting is how long ssh gets to end the session in good order, and to say its last words.
const parting = time.Second

// overrides are all that charter changes in the user's set-up.
var overrides = []string{
	// Nobody is there to answer a question.
	"BatchMode=yes", "StrictHostKeyChecking=yes",
	// The session carries bytes to a command of ours.
	"RequestTTY=no", "RemoteCommand=none", "PermitLocalCommand=no", "LogLevel=ERROR",
	// It lasts for days, so it must not hold the user's ports, nor lend out the user's agent or display.
	"ClearAllForwardings=yes", "ForwardAgent=no", "ForwardX11=no",
	// These end an ssh that has lost both its host and its parent.
	"ConnectTimeout=60", "ServerAliveInterval=30", "ServerAliveCountMax=4",
}

// neverAsk reaches the ssh that makes a ProxyJump, which options do not. With no terminal either, it cannot prompt.
var neverAsk = []string{"SSH_ASKPASS_REQUIRE=never", "SSH_ASKPASS=false"}

// openSSH is a running ssh. It reads and writes the standard streams of sh on the host.
type openSSH struct {
	*bufio.Reader
	from, to *os.File
	login    []string // the arguments with which the user would log in
	sockets  string   // a private folder while the link is being set up; empty if ssh is not its own master
	said     lastWords
	kill     func()
	exited   chan struct{}
	failure  error // set before exited is closed
}

// loginArguments ends in "--" and the host, which so cannot be taken for an option.
func loginArguments(host Host) ([]string, error) {
	address, err := site.ParseAddress(host.Name)
	if err != nil {
		return nil, err
	}
	var args []string
	for _, option := range [][2]string{{"-F", host.Config}, {"-l", address.User}, {"-p", address.Port}} {
		if option[1] != "" {
			args = append(args, option[:]...)
		}
	}
	return append(args, "--", address.Host), nil
}

// sharing returns the options for a master connection. One that the user has open is used, since it may have
// taken a second factor. Otherwise ssh is a master for our lanes alone, so that nothing else depends on it.
func (s *openSSH) sharing(ctx context.Context) []string {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if command(ctx, slices.Concat([]string{"-O", "check"}, s.login)).Run() != nil {
		s.sockets, _ = socketFolder() // without it there are no lanes
	}
	if s.sockets == "" {
		return []string{"-o", "ControlMaster=no"}
	}
	return []string{"-o", "ControlMaster=yes", "-o", "ControlPersist=no", "-S", s.control()}
}

func (s *openSSH) control() string { return filepath.Join(s.sockets, "control") }

// command returns an ssh that cannot prompt, and is killed with its proxies when ctx ends.
func command(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "ssh", args...)
	cmd.Env = append(os.Environ(), neverAsk...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = parting
	return cmd
}

func startSSH(ctx context.Context, host Host) (*openSSH, error) {
	login, err := loginArguments(host)
	if err != nil {
		return nil, err
	}
	life, kill := context.WithCancel(context.Background())
	ssh := &openSSH{login: login, kill: kill, exited: make(chan struct{})}
	args := ssh.sharing(ctx)
	for _, option := range overrides {
		args = append(args, "-o", option)
	}
	// The user's login shell may be of any family, and all of them understand this much.
	cmd := command(life, slices.Concat(args, login, []string{"exec sh"}))
	cmd.Stderr = &ssh.said
	if err := ssh.start(cmd); err != nil {
		kill()
		os.Remove(ssh.sockets)
		return nil, fmt.Errorf("cannot run ssh: %w; charter needs the OpenSSH client on its PATH", err)
	}
	go func() {
		defer close(ssh.exited)
		if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
			ssh.failure = err
		}
	}()
	return ssh, nil
}

// start makes pipes of its own, since those of exec take no deadline and are closed by Wait while unread.
func (s *openSSH) start(cmd *exec.Cmd) error {
	stdin, to, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	from, stdout, err := os.Pipe()
	if err != nil {
		return errors.Join(err, to.Close())
	}
	defer stdout.Close()
	cmd.Stdin, cmd.Stdout = stdin, stdout
	if err := cmd.Start(); err != nil {
		return errors.Join(err, to.Close(), from.Close())
	}
	s.Reader, s.from, s.to = bufio.NewReader(from), from, to
	return nil
}

func (s *openSSH) Write(p []byte) (int, error) { return s.to.Write(p) }

// setDeadline bounds reads and writes. It fails only on pipes that are closed, as they will then report.
func (s *openSSH) setDeadline(t time.Time) {
	_ = s.from.SetReadDeadline(t)
	_ = s.to.SetWriteDeadline(t)
}

// Close returns once ssh has gone. It may be called again.
func (s *openSSH) Close() error {
	s.to.Close()
	select {
	case <-s.exited:
	case <-time.After(parting):
	}
	s.kill()
	<-s.exited
	return s.from.Close()
}
