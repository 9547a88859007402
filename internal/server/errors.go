package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"charter/api"
	"charter/internal/job"
)

// wholeBody stands for the field in an error that no one field has caused.
const wholeBody = "body"

var errLeaving = &api.Error{Status: http.StatusServiceUnavailable, Code: api.Leaving, Message: "the server is leaving; ask again"}

func invalid(field, format string, args ...any) *api.Error {
	return &api.Error{Status: http.StatusUnprocessableEntity, Code: api.Invalid, Field: field, Message: fmt.Sprintf(format, args...)}
}

func conflict(field, format string, args ...any) *api.Error {
	return &api.Error{Status: http.StatusConflict, Code: api.Conflict, Field: field, Message: fmt.Sprintf(format, args...)}
}

func notFound(format string, args ...any) *api.Error {
	return &api.Error{Status: http.StatusNotFound, Code: api.NotFound, Message: fmt.Sprintf(format, args...)}
}

func noSuchJob(id job.ID) *api.Error { return notFound("there is no job %d", id) }

func unavailable(message string) *api.Error {
	return &api.Error{Status: http.StatusServiceUnavailable, Code: api.Unavailable, Message: message}
}

// rejected turns an error with which the engine or a spec faults a request into the API's.
func rejected(err error) *api.Error {
	if known, ok := errors.AsType[*api.Error](err); ok {
		return known
	}
	if fault, ok := errors.AsType[*job.FieldError](err); ok {
		return invalid(strings.ReplaceAll(fault.Field, "-", "_"), "%s", fault.Problem) // it is named as a flag
	}
	return invalid("", "%v", err)
}

// publicError returns what a client is told of a handler's error.
func (s *server) publicError(err error) *api.Error {
	if known, ok := errors.AsType[*api.Error](err); ok {
		return known
	}
	if s.gate.closed() { // the store may have been closed under the handler
		return errLeaving
	}
	return &api.Error{Status: http.StatusInternalServerError, Code: api.Internal, Message: err.Error()}
}

func writeError(w http.ResponseWriter, err *api.Error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(err.Status)
	_ = json.NewEncoder(w).Encode(err) // only fails if the client has gone
}

// fromHuma gives the errors that huma finds itself, and their schema, the API's shape.
func fromHuma(status int, message string, causes ...error) huma.StatusError {
	result := &api.Error{Status: status, Code: api.Invalid, Message: message}
	switch {
	case status >= http.StatusInternalServerError:
		result.Code = api.Internal
	case status == http.StatusRequestEntityTooLarge:
		result.Field = wholeBody
		result.Message = fmt.Sprintf("the request is larger than %d MiB; put long input in a file that the task reads", api.LargestBody>>20)
	case len(causes) == 0: // huma gives a cause for each fault in a parameter
		result.Field = wholeBody
	}
	if len(causes) == 0 {
		return result
	}
	if known, ok := errors.AsType[*api.Error](causes[0]); ok {
		return known
	}
	if detail, ok := errors.AsType[*huma.ErrorDetail](causes[0]); ok {
		_, result.Field, _ = strings.Cut(detail.Location, ".") // as in query.limit
		result.Field, _, _ = strings.Cut(result.Field, "[")
		result.Message = detail.Message
		if detail.Location == wholeBody { // strictJSON never fails, so huma did not call it
			result.Field, result.Message = "Content-Type", detail.Message+"; give application/json"
		}
	}
	return result
}
