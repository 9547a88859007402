package site

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"charter/internal/format/yamlfile"
	"charter/internal/unit"
)

// SSHDriver runs tasks on hosts that it reaches over SSH.
const SSHDriver = "ssh"

// SSH is the settings of a pool whose driver is ssh. What the file leaves out is empty.
type SSH struct {
	// Absolute paths on the server's machine.
	Config string   // the file that ssh reads in the place of the user's own
	Runner string   // charter built for the hosts, or a folder of such builds
	Store  string   // the folder through which checkpoints move between hosts
	Shared []string // folders that the hosts see under the same path

	Folder string // charter's folder on each host, absolute or under the user's home there
}

var sshKeys = []string{"ssh_config", "runner", "store", "shared", "folder"}

// read takes one of sshKeys from a file in the folder base.
func (s *SSH) read(setting yamlfile.Entry, base string) (err error) {
	resolve := func(text string) (string, error) { return resolvePath(base, text) }
	switch setting.Key {
	case "ssh_config":
		s.Config, err = yamlfile.Parse(setting, resolve)
	case "runner":
		s.Runner, err = yamlfile.Parse(setting, resolve)
	case "store":
		s.Store, err = yamlfile.Parse(setting, resolve)
	case "folder":
		s.Folder, err = yamlfile.Parse(setting, parseHostFolder)
	case "shared":
		s.Shared, err = setting.List()
		for i, text := range s.Shared {
			if s.Shared[i], err = resolve(text); err != nil {
				return item(setting, i).Errorf("%w", err)
			}
		}
	}
	return err
}

var errNoPath = errors.New("expected a path")

func resolvePath(base, text string) (string, error) {
	switch {
	case text == "" || strings.ContainsRune(text, 0):
		return "", errNoPath
	case text == "~" || strings.HasPrefix(text, "~/"):
		home, err := os.UserHomeDir()
		return filepath.Join(home, text[1:]), err
	case filepath.IsAbs(text):
		return filepath.Clean(text), nil
	}
	return filepath.Abs(filepath.Join(base, text))
}

func parseHostFolder(text string) (string, error) {
	folder := filepath.Clean(text)
	switch {
	case text == "" || strings.ContainsRune(text, 0):
		return "", errNoPath
	case folder == "~" || folder == "." || folder == "/":
		return "", errors.New("charter needs a folder to itself, such as ~/charter or /scratch/alice/charter")
	}
	return folder, nil
}

// Address is the name of an SSH host, taken apart. What it leaves out is for the user's ssh_config to say.
type Address struct{ User, Host, Port string }

// No part begins with a dash or holds anything that a shell acts on, since ssh puts them into a ProxyCommand.
var addressPattern = regexp.MustCompile(`^(?:(\w[\w.@-]*)@)?(?:([\pL\pN_][\pL\pN_.-]*)|\[([[:xdigit:]:.]+)\])(?::(\d+))?$`)

// ParseAddress reads [user@]host[:port]. An IPv6 address goes in brackets.
func ParseAddress(name string) (Address, error) {
	parts := addressPattern.FindStringSubmatch(name)
	if parts == nil || len(name) > maxNameBytes {
		return Address{}, fmt.Errorf("%.40q cannot be an SSH host; write host, user@host or user@host:port, or use an alias from your ssh_config", name)
	}
	address := Address{User: parts[1], Host: parts[2] + parts[3], Port: parts[4]}
	if address.Port != "" {
		if _, err := unit.ParseCount(address.Port, 1, 65535); err != nil {
			return Address{}, fmt.Errorf("the port of %s: %w", name, err)
		}
	}
	return address, nil
}
