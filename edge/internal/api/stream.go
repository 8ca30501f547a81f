package api

import (
	"context"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"time"
)

// streamPatience is how long a client may leave part of a stream unread.
const streamPatience = time.Minute

// stream answers 200 with what write produces, sending each Write at once. It runs after the
// handler has returned, so it must not touch r. Its context ends at the timeout or when the client
// goes. An error cuts the connection, so that no client takes a part for the whole.
func (s *Server) stream(r *Request, contentType string, timeout time.Duration, write func(context.Context, io.Writer) error) error {
	r.HTTP.SetContentType(contentType)
	if r.HTTP.IsHead() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	pr, pw := io.Pipe()
	go func() {
		var err error
		defer func() {
			if v := recover(); v != nil {
				err = fmt.Errorf("panic: %v\n%s", v, debug.Stack())
			}
			if err != nil {
				s.log.Warn("an API stream ended early", "error", err)
			}
			pw.CloseWithError(err)
		}()
		err = write(ctx, pw)
	}()
	r.HTTP.SetBodyStream(&streamBody{pr, r.HTTP.Conn(), cancel}, -1)
	return nil
}

// streamBody renews the write deadline, which the HTTP server sets once for a whole answer.
type streamBody struct {
	pipe   *io.PipeReader
	conn   net.Conn
	cancel context.CancelFunc
}

func (b *streamBody) Read(p []byte) (int, error) {
	n, err := b.pipe.Read(p)
	_ = b.conn.SetWriteDeadline(time.Now().Add(streamPatience)) // if the connection is gone, the write says so
	return n, err
}

func (b *streamBody) Close() error {
	b.cancel()
	return b.pipe.Close()
}
