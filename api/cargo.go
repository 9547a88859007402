package api

import (
	"iter"
	"slices"
	"strings"
	"time"
)

// CargoProtocol is what a connection to /v1/cargo is upgraded to.
const CargoProtocol = "charter-cargo"

// DefaultFolderLimit is the FolderLimit of a request that gives none.
const DefaultFolderLimit = "512M"

// KeptAfterFetch is how long a server keeps a finished job's outputs after their last fetch, in case that copy is lost.
const KeptAfterFetch = 7 * 24 * time.Hour

// Cargo is a job's folder as it was at submit, for hosts that do not see it.
type Cargo struct {
	Manifest  string    `json:"manifest,omitempty" doc:"The SHA-256 of its manifest, which has been sent to /v1/cargo. A quote needs none."`
	SizeBytes int64     `json:"size_bytes"`
	Files     int       `json:"files"`
	Taken     time.Time `json:"taken,omitzero" doc:"When the folder was read, by the submitter's clock."`
}

// Transfer is something of a job's that is on its way to a host or from one.
type Transfer struct {
	Host       string `json:"host"`
	What       string `json:"what" doc:"cargo, setup, outputs or checkpoint."`
	DoneBytes  int64  `json:"done_bytes"`
	TotalBytes int64  `json:"total_bytes"`
}

// Outputs is what has come back from a job's hosts so far.
type Outputs struct {
	Manifest    string    `json:"manifest,omitempty" doc:"What to ask /v1/cargo for; absent if the server has nothing."`
	SizeBytes   int64     `json:"size_bytes"`
	Files       int       `json:"files"`
	Dir         []byte    `json:"dir" doc:"The job's folder, byte for byte."`
	Contested   []string  `json:"contested,omitempty" doc:"For display: paths that hosts have written differently. The manifest has the last."`
	AllVersions string    `json:"all_versions,omitempty" doc:"A manifest that has the other versions too, as PATH.other1 and so on."`
	Sent        string    `json:"sent,omitempty" doc:"The manifest of the folder that went along, if the server still has it."`
	Inherited   string    `json:"inherited,omitempty" doc:"The manifest of the earlier jobs' outputs that went along too."`
	Since       time.Time `json:"since" doc:"What has changed in that folder since then is newer than the job."`
	Fetched     []string  `json:"fetched,omitempty" doc:"The manifests that have been fetched, oldest first."`
	KeptUntil   time.Time `json:"kept_until,omitzero" doc:"Absent until the job has finished and all has been fetched: till then they are kept."`
}

// FetchedRequest says that a job's outputs are in place.
type FetchedRequest struct {
	Manifest string `json:"manifest"`
}

// Exact yields the strings of a request that may hold any bytes, and so are subject to Base64, each with the
// name of its field.
func (r *JobRequest) Exact() iter.Seq2[string, *string] {
	return func(yield func(string, *string) bool) {
		more := true
		one := func(field string, text *string) { more = more && yield(field, text) }
		all := func(field string, items []string) {
			for i := range items {
				one(field, &items[i])
			}
		}
		one("dir", &r.Dir)
		one("checkpoint_dir", &r.CheckpointDir)
		one("setup", &r.Setup)
		one("notify", &r.Notify)
		all("command", r.Command)
		all("env", r.Env)
		all("input", r.Input)
		all("output", r.Output)
		for i := range r.Steps {
			step := &r.Steps[i]
			one("checkpoint_dir", &step.CheckpointDir)
			one("setup", &step.Setup)
			all("command", step.Command)
			all("output", step.Output)
		}
	}
}

// Outputs returns the outputs of all the request's steps.
func (r *JobRequest) Outputs() (paths []string) {
	for _, step := range r.AllSteps() {
		paths = append(paths, step.Output...)
	}
	return paths
}

// Exported returns those of the variables in Env that Export names.
func (r *JobRequest) Exported() []string {
	return slices.DeleteFunc(slices.Clone(r.Env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(r.Export, name)
	})
}
