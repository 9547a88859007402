package api

// Code is the kind of an Error.
type Code string

// The kinds of error.
const (
	Invalid     Code = "invalid"     // the request is at fault
	NotFound    Code = "not_found"   // no such job or route
	Conflict    Code = "conflict"    // the job has finished, or the key belongs to another request
	NeedsCargo  Code = "needs_cargo" // send the job's folder, and ask again
	Leaving     Code = "leaving"     // the server is on its way out: connect anew and ask again
	Unavailable Code = "unavailable" // the server cannot store changes, as when its disk is full
	Internal    Code = "internal"
)

// Error is the body of every reply whose status is not 2xx.
type Error struct {
	Status  int    `json:"status" doc:"The HTTP status."`
	Code    Code   `json:"code" doc:"invalid, not_found, conflict, needs_cargo, leaving, unavailable or internal."`
	Field   string `json:"field,omitempty" doc:"The field, parameter or header at fault, or body for the whole of it. A job's fields are named like the flags."`
	Message string `json:"message" doc:"What is wrong, without the field's name."`

	Shared []string `json:"shared,omitempty" doc:"With needs_cargo: folders that every host of the job sees, to which a link will do."`
}

func (e *Error) Error() string {
	if e.Field == "" {
		return e.Message
	}
	return e.Field + ": " + e.Message
}

// GetStatus returns the HTTP status.
func (e *Error) GetStatus() int { return e.Status }
