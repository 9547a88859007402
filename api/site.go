package api

import "time"

// CalendarQuery selects the bookings that overlap a span.
type CalendarQuery struct {
	From  time.Time // zero for now
	To    time.Time // zero for no end
	Limit int       // zero for the server's default
}

// Calendar says who has what, and when.
type Calendar struct {
	Bookings  []Booking `json:"bookings"`
	Truncated bool      `json:"truncated,omitempty" doc:"There are more bookings than the limit."`
}

// Booking is room that a job has, or will have.
type Booking struct {
	Job   int64     `json:"job"`
	Name  string    `json:"name,omitempty"`
	State string    `json:"state" doc:"running; paused; booked, for a promise; or held, for a best-effort job."`
	Pool  string    `json:"pool"`
	Hosts []string  `json:"hosts,omitempty" doc:"Absent until they are picked."`
	Nodes int       `json:"nodes" doc:"Of each task."`
	Tasks int       `json:"tasks" doc:"How many are done by its end: none if it is cut."`
	Width int       `json:"width" doc:"How many of the tasks run side by side."`
	Need  Resources `json:"need" doc:"On each node."`
	Start time.Time `json:"start"`
	End   time.Time `json:"end,omitzero" doc:"Absent if the tasks have no time limit."`
	Piece
}

// HostList is every host, in the order of the site file, and then the rented machines that are not gone.
type HostList struct {
	Hosts  []Host  `json:"hosts"`
	Clouds []Cloud `json:"clouds,omitempty"`
}

// Host is one machine, and what it is doing.
type Host struct {
	Name        string    `json:"name"`
	Pool        string    `json:"pool"`
	State       string    `json:"state" enum:"up,down,drained,maintenance,unfit,wished,booting,returned"`
	Exclusive   bool      `json:"exclusive,omitempty" doc:"Tasks take the whole host."`
	Size        Resources `json:"size"`
	Used        Resources `json:"used"`
	Tasks       int       `json:"tasks" doc:"How many run there."`
	Maintenance []Window  `json:"maintenance,omitempty"`
	Reason      string    `json:"reason,omitempty" doc:"Why it is not up, or the reason for maintenance to come."`
	BusyGPUs    []int     `json:"busy_gpus,omitempty" doc:"The GPUs that others use outside charter, from 0."`
	Rented      *Machine  `json:"rented,omitempty" doc:"Absent for an own host."`
}

// Window is the time from Start up to, and not including, End.
type Window struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// ResumeRequest ends the drain of some hosts and drops their maintenance.
type ResumeRequest struct {
	Hosts []string `json:"hosts"`
}

// LostRequest gives an operator's word that nothing runs on some hosts which cannot be reached.
type LostRequest struct {
	Hosts []string `json:"hosts"`
}

// DrainRequest asks that nothing new start on some hosts.
type DrainRequest struct {
	In     string   `json:"in,omitempty" example:"2m" doc:"For a drain: its tasks are to be gone that soon, and those that allow it are interrupted."`
	Hosts  []string `json:"hosts"`
	Reason string   `json:"reason,omitempty"`
	Force  bool     `json:"force,omitempty" doc:"Even if it breaks a promise or cuts into a running task."`
}

// MaintenanceRequest asks that some hosts be kept free for a while.
type MaintenanceRequest struct {
	DrainRequest
	Start time.Time `json:"start,omitzero" doc:"Now by default."`
	End   time.Time `json:"end"`
}

// Status describes a server.
type Status struct {
	Version     string    `json:"version"`
	PID         int       `json:"pid"`
	Started     time.Time `json:"started"`
	Home        string    `json:"home" doc:"The state folder."`
	Site        string    `json:"site,omitempty" doc:"The site file; absent if the server's machine is the only host."`
	SiteChanged bool      `json:"site_changed" doc:"A server started now would read another site file, catalog or speed table than this one did."`
	Fault       string    `json:"fault,omitempty" doc:"Why the server cannot store changes just now."`
	Hosts       int       `json:"hosts"`
	Machines    int       `json:"machines" doc:"Rented ones that are not gone."`
	Waiting     int       `json:"waiting" doc:"Jobs."`
	Running     int       `json:"running" doc:"Jobs."`
	Finished    int64     `json:"finished" doc:"Jobs."`
	Overrides   int       `json:"overrides" doc:"How often a policy was overruled to keep a promise."`
}
