package store

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"

	"charter/internal/job"
)

// toJSON encodes a record. Records are plain data, for which that cannot fail.
func toJSON(record any) string {
	text, err := json.Marshal(record)
	if err != nil {
		panic(fmt.Sprintf("store: cannot encode %T: %v", record, err))
	}
	return string(text)
}

// fromJSON scans a column of JSON into a value, which NULL leaves as it is.
type fromJSON struct{ into any }

func (j fromJSON) Scan(column any) error {
	if text, ok := column.(string); ok {
		return json.Unmarshal([]byte(text), j.into)
	}
	return nil
}

var _ sql.Scanner = fromJSON{}

// orNull stores the zero value as NULL, which partial indexes leave out.
func orNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

// storedSpec is a spec as JSON. Paths and arguments are any bytes, but a JSON string is UTF-8, so a spec
// with others has them again in Exact.
type storedSpec struct {
	*job.Spec
	Exact *exactStrings `json:"exact,omitempty"`
}

type exactStrings struct {
	Dir      []byte     `json:"dir"`
	Commands [][][]byte `json:"commands"` // by step and argument
}

func storeSpec(spec *job.Spec) storedSpec {
	notText := func(s string) bool { return !utf8.ValidString(s) }
	hasBytes := func(step job.Step) bool { return slices.ContainsFunc(step.Command, notText) }
	if !notText(spec.Dir) && !slices.ContainsFunc(spec.Steps, hasBytes) {
		return storedSpec{Spec: spec}
	}
	exact := &exactStrings{Dir: []byte(spec.Dir), Commands: make([][][]byte, len(spec.Steps))}
	for i, step := range spec.Steps {
		for _, argument := range step.Command {
			exact.Commands[i] = append(exact.Commands[i], []byte(argument))
		}
	}
	return storedSpec{spec, exact}
}

func (s storedSpec) restore() *job.Spec {
	if s.Exact != nil {
		s.Dir = string(s.Exact.Dir)
		for i, command := range s.Exact.Commands {
			for n, argument := range command {
				s.Steps[i].Command[n] = string(argument)
			}
		}
	}
	return s.Spec
}
