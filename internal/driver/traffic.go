package driver

import (
	"charter/internal/job"
	"charter/internal/unit"
)

// Traffic knows what is on its way to and from the hosts, and how long such things have taken.
type Traffic struct{}

// Transfer is something that a host is being sent, is sending back, or is setting up.
type Transfer struct {
	Job         job.ID
	Host        string
	What        string // cargo, setup, outputs or checkpoint
	Done, Total unit.Bytes
}

// Reckon sets the Stage and Collect of each of a job's steps.
func (t *Traffic) Reckon(*job.Spec) {}

// Transfers returns those of a job that are in progress.
func (t *Traffic) Transfers(job.ID) []Transfer { return nil }
