// Package wire holds the JSON documents of the HTTP API, for its server and its clients.
package wire

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// ProblemType is the media type of a Problem.
const ProblemType = "application/problem+json"

// A Problem is an error as RFC 9457 describes it. It has no "type", which stands for about:blank.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// Field is the member, parameter or header at fault.
	Field string `json:"field,omitempty"`
	// MaxBatch is set when a batch is larger than a rate limit could ever let through.
	MaxBatch int `json:"max_batch,omitempty"`
	// RetryAfter travels in the header of that name.
	RetryAfter time.Duration `json:"-"`
}

// Problemf returns a problem with the request as a whole.
func Problemf(status int, format string, args ...any) *Problem {
	return &Problem{Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

// Invalidf returns a 400 that blames one field.
func Invalidf(field, format string, args ...any) *Problem {
	return Problemf(http.StatusBadRequest, format, args...).In(field)
}

// In blames a field, whose name then leads the detail.
func (p *Problem) In(field string) *Problem {
	p.Field, p.Detail = field, field+": "+p.Detail
	return p
}

func (p *Problem) Error() string {
	if p.Status == 0 { // no answer came
		return p.Detail
	}
	return fmt.Sprintf("%s (%d)", p.Detail, p.Status)
}

// StatusOf returns the status of the Problem in err, or 0 if there is none.
func StatusOf(err error) int {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p.Status
	}
	return 0
}
