package api

import "fmt"

// Stream is one of a task's two outputs.
type Stream string

// The streams.
const (
	Stdout Stream = "stdout"
	Stderr Stream = "stderr"
)

// LogQuery selects output of a job. The zero value selects all that has been written so far.
type LogQuery struct {
	Step    string // its name; empty for all
	Task    *int   // nil for all
	Attempt int    // zero for all
	Rank    *int   // nil for all
	Stream  Stream // empty for both
	Follow  bool   // go on until the job has finished
}

// LogSource names one log of a job.
type LogSource struct {
	Step    int    `json:"step,omitempty" doc:"Its index in a graph."`
	Task    int    `json:"task"`
	Attempt int    `json:"attempt"`
	Rank    int    `json:"rank"`
	Stream  Stream `json:"stream" enum:"stdout,stderr"`
}

// LogFrame is one line of a reply with logs. It holds output, the end of an attempt, or the end of the
// reply. A reply that lacks the last was cut short, and can be resumed.
type LogFrame struct {
	Output *LogOutput `json:"output,omitempty"`
	Ended  *Attempt   `json:"ended,omitempty" doc:"All of this attempt's output has been sent."`
	Cursor string     `json:"cursor,omitempty" doc:"With ended: resumes after this attempt and those that ended before it."`
	End    bool       `json:"end,omitempty" doc:"Nothing more follows."`
	Error  *Error     `json:"error,omitempty" doc:"With end: why the rest cannot be sent."`
}

// LogOutput is the next bytes of one log.
type LogOutput struct {
	LogSource
	Offset int64  `json:"offset" doc:"Of the first byte, in its log."`
	Data   []byte `json:"data"`
}

// LogPosition says how much of one log a client has.
type LogPosition struct {
	LogSource
	Offset int64
}

const logPositionFormat = "%d:%d:%d:%d:%d:%s"

// String gives p as the "from" parameter takes it: STEP:TASK:ATTEMPT:RANK:OFFSET:STREAM.
func (p LogPosition) String() string {
	return fmt.Sprintf(logPositionFormat, p.Step, p.Task, p.Attempt, p.Rank, p.Offset, p.Stream)
}

// ParseLogPosition is the inverse of LogPosition.String.
func ParseLogPosition(text string) (LogPosition, error) {
	var p LogPosition
	_, err := fmt.Sscanf(text, logPositionFormat, &p.Step, &p.Task, &p.Attempt, &p.Rank, &p.Offset, &p.Stream)
	if err != nil || p.Offset < 0 || p.Stream != Stdout && p.Stream != Stderr {
		return LogPosition{}, fmt.Errorf("%q is not a position; write STEP:TASK:ATTEMPT:RANK:OFFSET:STREAM, as in 0:0:1:0:4096:stdout", text)
	}
	return p, nil
}
