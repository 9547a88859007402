package sshlink

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	_ "embed" // for the script
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"strings"
	"time"
)

// patience bounds each step of an installation, but not the whole, which a slow link may draw out.
const patience = 30 * time.Second

// Login scripts may print anything, so the lines that are meant for us are marked.
const (
	marker   = "charter-link: "
	wanting  = "wanting"
	starting = "starting"
)

//go:embed install.sh
var installScript string

// Output runs charter with args on the host, as Dial does, and returns what it prints. It is for commands
// that end at once.
func Output(ctx context.Context, host Host, args ...string) (output []byte, _ error) {
	const most = 1 << 20
	_, err := start(ctx, host, args, func(ssh *openSSH) (err error) {
		if output, err = io.ReadAll(io.LimitReader(ssh, most)); err != nil {
			return err
		}
		ssh.Close()
		return ssh.failure
	})
	if err != nil {
		return nil, err
	}
	return output, nil
}

// start runs charter with args on the host, and has greet take its first output.
func start(ctx context.Context, host Host, args []string, greet func(*openSSH) error) (*openSSH, error) {
	ssh, err := startSSH(ctx, host)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(ssh.sockets)
	keep := context.AfterFunc(ctx, ssh.kill)
	if err = install(ssh, host, args); err == nil {
		if err = greet(ssh); err != nil {
			err = ssh.explain(fmt.Errorf("charter does not run on the host: %w", err))
		}
	}
	if !keep() {
		err = context.Cause(ctx)
	}
	if err != nil {
		ssh.Close()
		return nil, err
	}
	ssh.setDeadline(time.Time{})
	return ssh, nil
}

// install has sh become the right binary for the host, run with args.
//
// A shell reads ahead, and would swallow input that is meant for its commands. So each step is one
// command, and nothing more is sent until that has answered.
func install(ssh *openSSH, host Host, args []string) error {
	uname, err := ask(ssh, strings.NewReader(`echo; echo "`+marker+`$(uname -sm)"`+"\n"))
	if err != nil {
		return ssh.explain(fmt.Errorf("cannot connect: %w", err))
	}
	binary, err := findBinary(platformOf(uname), host.Runner)
	if err != nil {
		return err
	}
	defer binary.Close()

	folder := strings.TrimPrefix(cmp.Or(host.Folder, DefaultFolder), "~/")
	if !path.IsAbs(folder) {
		folder = "./" + folder
	}
	parameters := append([]string{folder, binary.digest, fmt.Sprint(binary.size), rand.Text()}, args...)
	answer, err := ask(ssh, strings.NewReader("{\nset -- "+words(parameters...)+"\n"+installScript+"}\n"))
	if answer == wanting {
		answer, err = ask(ssh, io.NewSectionReader(binary, 0, binary.size))
	}
	if err == nil && answer != starting {
		err = fmt.Errorf("it answered %.40q", answer)
	}
	if err != nil {
		return ssh.explain(fmt.Errorf("cannot install charter in %s on the host: %w", path.Clean(folder), err))
	}
	return nil
}

// ask sends input to the host, and returns its next marked line.
func ask(ssh *openSSH, input io.Reader) (answer string, err error) {
	const piece = 64 << 10
	for err == nil {
		ssh.setDeadline(time.Now().Add(patience))
		_, err = io.CopyN(ssh, input, piece)
	}
	if errors.Is(err, io.EOF) {
		answer, err = readMarked(ssh.Reader)
	}
	switch {
	case err == nil:
		return answer, nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return "", fmt.Errorf("no answer for %v", patience)
	}
	return "", errors.New("the session ended")
}

func readMarked(r *bufio.Reader) (string, error) {
	for {
		line, _, err := r.ReadLine()
		if answer, marked := strings.CutPrefix(string(line), marker); marked || err != nil {
			return answer, err
		}
	}
}

var plainWord = regexp.MustCompile(`^[\w./@:-]+$`)

// words quotes texts for sh.
func words(texts ...string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		if quoted[i] = text; !plainWord.MatchString(text) {
			quoted[i] = "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
