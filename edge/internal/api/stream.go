package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"time"
)

// stream answers 200 with what write produces, sending each Write at once. It runs after the
// handler has returned, so it must not touch r. Its context ends at the timeout or when the client
// goes. An error cuts the connection, so that no client takes a part for the whole.
func (s *Server) stream(r *Request, contentType string, timeout time.Duration, write func(context.Context, io.Writer) error) error {
	r.HTTP.SetContentType(contentType)
	if r.HTTP.IsHead() {
		return nil
	}
	ctx, cancel := context.WithTimeout(r.detached(), timeout)
	operation := r.operation
	pr, pw := io.Pipe()
	go func() {
		var err error
		defer func() {
			if v := recover(); v != nil {
				err = fmt.Errorf("panic: %v\n%s", v, debug.Stack())
			}
			if err != nil {
				s.log.Warn("an API stream ended early", "operation", operation, "error", err)
			}
			// A client that hangs up is no failure of the node's.
			if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
				s.metrics.cutShort.Inc()
			}
			pw.CloseWithError(err)
		}()
		err = write(ctx, pw)
	}()
	r.HTTP.SetBodyStream(&streamBody{pr, cancel}, -1)
	return nil
}

// streamBody is closed by the HTTP server, when it is sent or the client has gone.
type streamBody struct {
	*io.PipeReader
	cancel context.CancelFunc
}

func (b *streamBody) Close() error {
	b.cancel()
	return b.PipeReader.Close()
}
