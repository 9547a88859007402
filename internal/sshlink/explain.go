package sshlink

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Faults that only the user can mend. An error of Dial may wrap one.
var (
	ErrUnknownKey = errors.New("its host key is not known")
	ErrChangedKey = errors.New("its host key has changed")
	ErrDenied     = errors.New("the login was refused")
)

// lastWords keeps the end of what ssh and the host write to standard error.
type lastWords struct{ text []byte }

func (w *lastWords) Write(p []byte) (int, error) {
	const kept = 4096
	w.text = append(w.text, p...)
	w.text = w.text[max(0, len(w.text)-kept):]
	return len(p), nil
}

// summary returns the last few lines as one, without anything that would steer a terminal.
func (w *lastWords) summary() string {
	const lines = 3
	said := strings.FieldsFunc(strings.ToValidUTF8(string(w.text), "?"), unicode.IsControl)
	return strings.Join(said[max(0, len(said)-lines):], "; ")
}

var oldKeyPlace = regexp.MustCompile(`Offending \S+ key in ([[:print:]]+)`)

// explain closes ssh, and returns the best account of a session that has failed with err.
func (s *openSSH) explain(err error) error {
	s.Close()
	said, login := string(s.said.text), "ssh "+words(s.login...)
	switch {
	case strings.Contains(said, "HOST IDENTIFICATION HAS CHANGED"):
		place := "known_hosts"
		if match := oldKeyPlace.FindStringSubmatch(said); match != nil {
			place = match[1]
		}
		return fmt.Errorf("%w, so it may be an impostor; if its admin confirms the new key, remove the old one (%s) and log in once with: %s",
			ErrChangedKey, place, login)
	case strings.Contains(said, "REVOKED HOST KEY"):
		return errors.New("its host key is revoked; ask its admin for a new one")
	case strings.Contains(said, "Host key verification failed"):
		return fmt.Errorf("%w; check the key's fingerprint and accept it by logging in once with: %s", ErrUnknownKey, login)
	case strings.Contains(said, "Permission denied ("):
		return fmt.Errorf("%w (%s); charter cannot ask for a password or passphrase, so use ssh-copy-id or ssh-add until this asks for none: %s",
			ErrDenied, s.said.summary(), login)
	case s.said.summary() != "":
		return fmt.Errorf("%w: %s", err, s.said.summary())
	}
	return err
}
