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
	Commands [][][]byte `json:"commands"`         // by step and argument
	Others   [][]byte   `json:"others,omitempty"` // in the order of otherStrings
}

func otherStrings(spec *job.Spec) []*string {
	texts := []*string{&spec.Notify}
	for i := range spec.Steps {
		step := &spec.Steps[i]
		texts = append(texts, &step.CheckpointDir, &step.Setup)
		for n := range step.Outputs {
			texts = append(texts, &step.Outputs[n])
		}
	}
	return texts
}

func storeSpec(spec *job.Spec) storedSpec {
	notText := func(s string) bool { return !utf8.ValidString(s) }
	hasBytes := func(step job.Step) bool { return slices.ContainsFunc(step.Command, notText) }
	others := otherStrings(spec)
	otherBytes := slices.ContainsFunc(others, func(s *string) bool { return notText(*s) })
	if !notText(spec.Dir) && !slices.ContainsFunc(spec.Steps, hasBytes) && !otherBytes {
		return storedSpec{Spec: spec}
	}
	exact := &exactStrings{Dir: []byte(spec.Dir), Commands: make([][][]byte, len(spec.Steps))}
	for i, step := range spec.Steps {
		for _, argument := range step.Command {
			exact.Commands[i] = append(exact.Commands[i], []byte(argument))
		}
	}
	for i := 0; otherBytes && i < len(others); i++ {
		exact.Others = append(exact.Others, []byte(*others[i]))
	}
	return storedSpec{spec, exact}
}

func (s storedSpec) restore() *job.Spec {
	if s.Exact != nil {
		s.Dir = string(s.Exact.Dir)
		others := otherStrings(s.Spec)
		for i, text := range s.Exact.Others {
			*others[i] = string(text)
		}
		for i, command := range s.Exact.Commands {
			for n, argument := range command {
				s.Steps[i].Command[n] = string(argument)
			}
		}
	}
	return s.Spec
}
