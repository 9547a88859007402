package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"charter/internal/format/yamlfile"
)

// readFile adds a job file to d. Its keys are the job options, with command, env, dir and steps.
func (d *draft) readFile(path string) error {
	text, err := yamlfile.ReadFile(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot read the job file %q: %w", path, failure.Err)
	} else if err != nil {
		return err
	}
	entries, err := yamlfile.ReadMapping(path, text)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		d.places[entry.Key] = entry.Place + ": " + entry.Key
		switch entry.Key {
		case "command":
			d.Command, err = readCommand(entry)
		case "env":
			err = d.readEnv(entry)
		case "dir":
			d.Dir, err = readDir(entry, path)
		case "steps":
			d.steps = &entry
		default:
			err = d.readOption(entry, jobOptions, "command", "env", "dir", "steps")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readOption reads an entry that should be one of some options. Known are the other keys that it could have had.
func (d *draft) readOption(entry yamlfile.Entry, options []option, known ...string) error {
	for _, option := range options {
		if option.name == entry.Key {
			texts, err := asFlagValues(entry, option)
			if err != nil {
				return err
			}
			return d.set(option, d.places[entry.Key], texts...)
		}
		known = append(known, option.name)
	}
	return entry.Unknown(known...)
}

// asFlagValues returns an entry's values as they would follow the option's flag.
func asFlagValues(entry yamlfile.Entry, o option) ([]string, error) {
	switch o.kind().(type) {
	case *bool:
		on, err := entry.Bool()
		return []string{strconv.FormatBool(on)}, err
	case *[]int64:
		items, err := entry.List()
		return []string{strings.Join(items, ",")}, err
	case *[]string:
		return entry.List()
	}
	text, err := entry.Scalar()
	return []string{text}, err
}

// readCommand reads a program with its arguments from a list, or a script for sh from text.
func readCommand(entry yamlfile.Entry) ([]string, error) {
	if entry.Kind == yamlfile.List {
		return entry.List()
	}
	script, err := entry.Scalar()
	if err != nil || strings.TrimSpace(script) == "" {
		return nil, err
	}
	return []string{"sh", "-c", script}, nil
}

// readEnv reads variables from a mapping, or from a list of what would follow --env.
func (d *draft) readEnv(entry yamlfile.Entry) error {
	if entry.Kind != yamlfile.List {
		if _, err := entry.Mapping(); err != nil {
			return err
		}
	}
	for _, variable := range entry.Entries {
		if variable.Key == "" || strings.Contains(variable.Key, "=") {
			return variable.Errorf(`not the name of a variable; write "NAME: value"`)
		}
		text, err := variable.Scalar()
		if err != nil {
			return err
		}
		if entry.Kind == yamlfile.Mapping {
			text = variable.Key + "=" + text
		}
		if err := d.export(text); err != nil {
			return variable.Errorf("%w", err)
		}
	}
	return nil
}

// readDir resolves a folder against that of the job file, so that the file means the same from anywhere.
func readDir(entry yamlfile.Entry, file string) (string, error) {
	return yamlfile.Parse(entry, func(dir string) (string, error) {
		if dir == "~" || strings.HasPrefix(dir, "~/") {
			user, err := os.UserHomeDir()
			if err != nil {
				return "", err
			}
			dir = filepath.Join(user, dir[1:])
		}
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(filepath.Dir(file), dir)
		}
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return "", fmt.Errorf("there is no folder %s; a relative path starts at the job file's folder", dir)
		}
		return filepath.Abs(dir)
	})
}
