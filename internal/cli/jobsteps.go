package cli

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"charter/internal/format/yamlfile"
)

// stepOptions are those of jobOptions that each step of a graph has for itself.
var stepOptions = slices.DeleteFunc(slices.Clone(jobOptions), func(o option) bool {
	return !slices.Contains([]string{
		"time", "estimate", "grace", "profile", "nodes", "cpus", "memory", "gpus", "pool", "array", "retries",
		"interrupt", "signal", "trust-checkpoint", "checkpoint-dir", "output", "setup", "image",
	}, o.name)
})

// readSteps makes d a graph. What it had for a command's own terms, from its file or from flags, is the
// default of every step.
func (d *draft) readSteps(steps yamlfile.Entry) error {
	entries, err := steps.Mapping()
	if err == nil && len(entries) == 0 {
		err = steps.Errorf("there are none; give each a name, with its keys indented below")
	}
	for i := 0; err == nil && i < len(entries); i++ {
		err = d.readStep(entries[i])
	}
	d.Command = nil
	for _, option := range stepOptions {
		reflect.ValueOf(option.field(&d.JobRequest)).Elem().SetZero()
	}
	return err
}

func (d *draft) readStep(step yamlfile.Entry) error {
	entries, err := step.Mapping()
	own := draft{JobRequest: d.JobRequest, places: map[string]string{}, now: d.now}
	var after []string
	for i := 0; err == nil && i < len(entries); i++ {
		entry := entries[i]
		switch own.places[entry.Key] = entry.Place + ": " + entry.Key; entry.Key {
		case "command":
			own.Command, err = readCommand(entry)
		case "after":
			after, err = entry.List()
		default:
			err = own.readOption(entry, stepOptions, "command", "after")
		}
	}
	request := own.Step()
	request.Name, request.After = step.Key, after
	key := fmt.Sprintf("steps[%d]", len(d.Steps))
	d.Steps, d.places[key] = append(d.Steps, request), step.Place+": "+step.Key
	for field, place := range own.places {
		d.places[key+"."+field] = place
	}
	return err
}

// placeOf returns where a field of the request was given, or "". That of a step may be the job's default, or missing.
func (d *draft) placeOf(field string) string {
	field = strings.ReplaceAll(field, "_", "-")
	step, ofStep, nested := strings.Cut(field, ".")
	if !nested {
		return d.places[field]
	}
	return cmp.Or(d.places[field], d.places[ofStep], d.places[step]+": "+ofStep)
}
