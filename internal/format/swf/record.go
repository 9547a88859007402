package swf

import (
	"fmt"
	"strconv"
	"strings"

	"charter/internal/unit"
)

// The fields that a replay uses, by position from 0.
const (
	fieldID        = 0
	fieldSubmit    = 1
	fieldRunTime   = 3
	fieldGiven     = 4
	fieldAsked     = 7
	fieldTimeAsked = 8
	fieldStatus    = 10
	fieldCount     = 18
)

var fieldNames = [fieldCount]string{
	fieldID: "job number", fieldSubmit: "submit time", fieldRunTime: "run time", fieldGiven: "processors given",
	fieldAsked: "processors asked", fieldTimeAsked: "time asked", fieldStatus: "status",
}

// The values of status that matter. Those from firstPart to lastPart are pieces of a job that has its own row too.
const (
	statusFirstPart = 2
	statusLastPart  = 4
	statusCancelled = 5
)

const unknown = -1

// record is one row. Any of its numbers may be unknown, which is below zero.
type record struct {
	id           string
	submit       unit.Time
	runTime      unit.Duration
	timeAsked    unit.Duration
	given, asked int
	status       int
}

// fields is a row's text, and the first error in reading it.
type fields struct {
	text [fieldCount]string
	err  error
}

// split fills f.text from a line, and returns how many fields the line has.
func (f *fields) split(line string) (n int) {
	for i := 0; i < len(line); i++ {
		if line[i] <= ' ' {
			continue
		}
		start := i
		for i < len(line) && line[i] > ' ' {
			i++
		}
		if n < fieldCount {
			f.text[n] = line[start:i]
		}
		n++
	}
	return n
}

func parseRecord(line string) (record, error) {
	var f fields
	if n := f.split(line); n != fieldCount {
		return record{}, fmt.Errorf("expected %d numbers between spaces, found %d; a comment starts with ;", fieldCount, n)
	}
	f.number(fieldID)
	r := record{
		id:        f.text[fieldID],
		submit:    unit.Time(f.milliseconds(fieldSubmit)),
		runTime:   unit.Duration(f.milliseconds(fieldRunTime)),
		timeAsked: unit.Duration(f.milliseconds(fieldTimeAsked)),
		given:     f.number(fieldGiven),
		asked:     f.number(fieldAsked),
		status:    f.number(fieldStatus),
	}
	return r, f.err
}

func (f *fields) milliseconds(field int) int64 {
	if isUnknown(f.text[field]) {
		return unknown
	}
	ms, err := unit.ParseSeconds(f.text[field])
	f.fail(field, err)
	return ms
}

func (f *fields) number(field int) int {
	if isUnknown(f.text[field]) {
		return unknown
	}
	n, err := unit.ParseCount(f.text[field], 0, 1e15)
	f.fail(field, err)
	return n
}

func (f *fields) fail(field int, err error) {
	if err != nil && f.err == nil {
		f.err = fmt.Errorf("field %d (%s): %w", field+1, fieldNames[field], err)
	}
}

// isUnknown accepts any negative number: besides -1, logs hold -1.00 and the results of clock faults.
func isUnknown(text string) bool {
	return text == "-1" || strings.HasPrefix(text, "-") && isNumber(text)
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}
