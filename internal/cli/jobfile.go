package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"charter/internal/format/yamlfile"
)

// readFile adds a job file to d. Its keys are the job options, with command, env and dir.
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
			d.Env, err = readEnv(entry, d.Env)
		case "dir":
			d.Dir, err = readDir(entry, path)
		default:
			err = d.readOption(entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) readOption(entry yamlfile.Entry) error {
	known := []string{"command", "env", "dir"}
	for _, option := range jobOptions {
		if option.name == entry.Key {
			text, err := asFlagValue(entry, option)
			if err != nil {
				return err
			}
			return d.set(option, text, d.places[entry.Key])
		}
		known = append(known, option.name)
	}
	return entry.Unknown(known...)
}

// asFlagValue returns an entry's value as it would follow the option's flag.
func asFlagValue(entry yamlfile.Entry, o option) (string, error) {
	switch o.kind().(type) {
	case *bool:
		on, err := entry.Bool()
		return strconv.FormatBool(on), err
	case *[]int64:
		items, err := entry.List()
		return strings.Join(items, ","), err
	}
	return entry.Scalar()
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

// readEnv returns env with the entry's variables added, or put in the place of their namesakes.
func readEnv(entry yamlfile.Entry, env []string) ([]string, error) {
	variables, err := entry.Mapping()
	if err != nil {
		return nil, err
	}
	for _, variable := range variables {
		if variable.Key == "" || strings.Contains(variable.Key, "=") {
			return nil, variable.Errorf(`not the name of a variable; write "NAME: value"`)
		}
		value, err := variable.Scalar()
		if err != nil {
			return nil, err
		}
		prefix := variable.Key + "="
		env = slices.DeleteFunc(env, func(pair string) bool { return strings.HasPrefix(pair, prefix) })
		env = append(env, prefix+value)
	}
	return env, nil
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
