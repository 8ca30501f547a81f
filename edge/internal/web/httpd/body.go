package httpd

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/valyala/fasthttp"
)

const (
	// Any request may have a body of freeBody. Larger ones share bodyBudget.
	freeBody   = 16 << 10
	bodyBudget = 64 << 20
)

// A BodyError is the answer to give for a body that was not read.
type BodyError struct {
	Status int
	Cause  string
}

func (e *BodyError) Error() string { return e.Cause }

// ReadBody makes PostBody safe to call, by reading a body of at most limit bytes. Memory is taken
// as the bytes arrive, and held until done is called. The error is a *BodyError.
func (s *Server) ReadBody(ctx *fasthttp.RequestCtx, limit int) (done func(), err error) {
	stream, held := ctx.RequestBodyStream(), 0
	done = func() { s.bodies.Add(-int64(held)) }
	if stream == nil {
		return done, nil
	}
	tooLarge := func() error {
		return &BodyError{fasthttp.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than the limit of %d bytes", limit)}
	}
	declared := ctx.Request.Header.ContentLength()
	if declared > limit {
		return done, tooLarge()
	}
	if declared >= 0 {
		limit = declared
	}
	if c, ok := connOf(ctx); ok {
		c.paid = c.clock.Load() // the client is not to blame for its wait until now
	}
	body := make([]byte, 0, min(limit+1, freeBody))
	for {
		if len(body) == cap(body) {
			more := min(len(body), limit+1-len(body))
			if held += more; s.bodies.Add(int64(more)) > bodyBudget {
				return done, &BodyError{fasthttp.StatusServiceUnavailable, "the node is reading too many large requests; try again"}
			}
			body = slices.Grow(body, more)
		}
		n, err := stream.Read(body[len(body):cap(body)])
		switch body = body[:len(body)+n]; {
		case len(body) > limit:
			return done, tooLarge()
		case errors.Is(err, io.EOF) && len(body) >= declared:
			ctx.Request.SetBodyRaw(body)
			return done, nil
		case err != nil:
			status, cause := diagnose(err)
			return done, &BodyError{status, cause}
		}
	}
}
