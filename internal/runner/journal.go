package runner

import (
	"bytes"
	"encoding/json"
	"io"
	"os"

	"charter/internal/job"
	"charter/internal/runner/proc"
)

// entry is one line of a part's journal, in JSON. One of its fields is set.
type entry struct {
	Report
	Header   *header  `json:"header,omitempty"` // the first line
	Sighting sighting `json:"sighting,omitzero"`
	Secured  bool     `json:"secured,omitempty"` // all that the tasks wrote is on disk
}

// header is what a runner needs to close a part's books when the keeper cannot.
type header struct {
	Key    Key        `json:"key"`
	Token  string     `json:"token"` // unique to the part; its tasks carry it in their environment
	Boot   string     `json:"boot"`
	Keeper string     `json:"keeper,omitempty"` // empty if the part needed none
	Job    job.ID     `json:"job"`
	Step   int        `json:"step"`
	Tasks  []job.Task `json:"tasks"`

	Ranks      int    `json:"ranks"`
	Checkpoint bool   `json:"checkpoint,omitempty"`
	Outputs    bool   `json:"outputs,omitempty"`
	Remote     bool   `json:"remote,omitempty"`
	Engine     Engine `json:"engine,omitempty"` // of its containers
}

// sighting says that a keeper led a session at some instant. See proc.Tree.
type sighting struct {
	Session int          `json:"session"`
	At      proc.Instant `json:"at"`
}

// journal is an open journal file. One process at a time writes it, and the runner reads it.
type journal struct {
	file    *os.File
	unsaved bytes.Buffer
	offset  int64 // of the first line that has not been read
}

func openJournal(path string, flags int) (*journal, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|flags, privateFile)
	if err != nil {
		return nil, err
	}
	return &journal{file: file}, nil
}

// add holds an entry for the next save.
func (j *journal) add(e entry) {
	_ = json.NewEncoder(&j.unsaved).Encode(e) // plain data always encodes
}

// seal holds a line break for the next save, to end any line that a killed writer left half written.
func (j *journal) seal() { j.unsaved.WriteByte('\n') }

// save appends what has been added. What it cannot write, it keeps for the next call.
func (j *journal) save() error {
	if j.unsaved.Len() == 0 {
		return nil
	}
	_, err := j.unsaved.WriteTo(j.file)
	return err
}

// read returns the whole lines that are new since the last call, less any that a crash has torn.
func (j *journal) read() ([]entry, error) {
	text, err := io.ReadAll(io.NewSectionReader(j.file, j.offset, 1<<62))
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	j.offset += int64(len(text))
	var entries []entry
	for line := range bytes.Lines(text) {
		var e entry
		if json.Unmarshal(line, &e) == nil {
			entries = append(entries, e)
		}
	}
	return entries, err
}

func (j *journal) close() { j.file.Close() }
