package cli

import (
	"strings"

	"charter/api"
)

var cutWords = map[string]string{"signal": "ends with its signal", "kill": "ends with a kill"}

// describePiece gives "goes on from at least 1h of work, a pause from 14:00 to 14:30", or nothing for a whole task.
func describePiece(piece api.Piece) string {
	var parts []string
	if piece.FromSeconds > 0 {
		parts = append(parts, "goes on from at least "+seconds(piece.FromSeconds)+" of work")
	}
	for _, pause := range piece.Pauses {
		parts = append(parts, "a pause from "+period(pause.Start, pause.End))
	}
	if piece.Cut != "" {
		parts = append(parts, cutWords[piece.Cut])
	}
	return strings.Join(parts, ", ")
}

// describeInterruption gives "after 1h, saved".
func describeInterruption(attempt *api.Attempt) string {
	text := "after " + seconds(attempt.RanSeconds)
	switch {
	case attempt.Killed && attempt.Saved:
		return text + ", killed while saving"
	case attempt.Killed:
		return text + ", killed"
	case attempt.Saved:
		return text + ", saved"
	}
	return text
}

// interruptTerms says what may be done to a job's tasks, and what its plan counts on.
func interruptTerms(job *api.Job) string {
	if job.Signal == "" {
		return job.Interrupt
	}
	terms := job.Interrupt + " on " + job.Signal + ", with " + seconds(job.GraceSeconds) + " to save; "
	switch job.Checkpoints {
	case api.Proved:
		return terms + "a task has shown that it can"
	case api.Trusted:
		return terms + "taken on trust"
	}
	return terms + "planned as a restart until a task has shown that it can"
}

// doing says what a task that holds hosts is at.
func doing(task *api.RunningTask) string {
	text := task.State
	if len(task.GPUs) == 1 && len(task.GPUs[0]) > 0 {
		text += " on GPU " + joined(task.GPUs[0], ",")
	}
	return because(text, describePiece(task.Piece))
}
