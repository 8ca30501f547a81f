package peer

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"sync/atomic"
	"time"

	"hopring/internal/retry"

	"golang.org/x/time/rate"

	"hopring/edge/internal/web/socket"
)

const (
	maxConnections = 2048
	// maxServing bounds the handlers of one kind on one connection. A request counts once more for
	// every servingUnit bytes, which bounds their memory too.
	maxServing  = 4096
	servingUnit = 4 << 10
	// idleTimeout ends a connection whose caller has stopped pinging or reading.
	idleTimeout = 30 * time.Second
)

type server struct {
	*Transport
	handlers [math.MaxUint8 + 1]Handler
}

func (s *server) accept(listener net.Listener) {
	open := make(chan struct{}, maxConnections)
	complain := rate.Sometimes{Interval: 10 * time.Second}
	for {
		raw, err := listener.Accept()
		if err != nil {
			// Running out of descriptors passes.
			if errors.Is(err, net.ErrClosed) || !retry.Sleep(s.ctx, tick) {
				return
			}
			continue
		}
		select {
		case open <- struct{}{}:
		default:
			_ = raw.Close()
			continue
		}
		s.running.Go(func() {
			defer func() { <-open }()
			ctx, cancel := context.WithCancel(s.ctx)
			defer cancel()
			defer closeWith(ctx, raw)()
			c, err := s.greet(tls.Server(socket.Lean(raw), s.tls))
			if err == nil {
				s.answer(ctx, c)
			} else if errors.Is(err, ErrRefused) {
				complain.Do(func() { s.log.Warn("turned a node away", "from", raw.RemoteAddr().String(), "error", err) })
			}
		})
	}
}

// answer reads calls until the connection fails. What can be answered without waiting is answered
// here, in one write for all the calls that arrived together.
func (s *server) answer(ctx context.Context, c *conn) {
	var (
		out, scratch []byte
		serving      [len(s.handlers)]atomic.Int32
	)
	_ = c.SetDeadline(time.Now().Add(idleTimeout))
	for {
		if len(out) >= bufferSize || len(out) > 0 && !c.frames.ready() {
			if _, err := c.Write(out); err != nil {
				return
			}
			out = out[:0]
		}
		f, err := c.frames.next()
		if err != nil {
			return
		}
		if f.tag == tagPing {
			_ = c.SetDeadline(time.Now().Add(idleTimeout))
			out = appendFrame(out, frame{tag: tagPing})
			continue
		}

		h := &s.handlers[f.tag]
		if h.Try != nil {
			if reply, ok := h.Try(f.payload, scratch[:0]); ok {
				out, scratch = appendReply(out, f.id, reply, nil), reply
				continue
			}
		}
		cost, busy := int32(1+len(f.payload)/servingUnit), &serving[f.tag]
		switch {
		case h.Serve == nil:
			out = appendReply(out, f.id, nil, fmt.Errorf("%s does not answer calls of kind %d", s.hello.Name, f.tag))
		case busy.Load()+cost > maxServing:
			out = appendReply(out, f.id, nil, errBusy)
		default:
			busy.Add(cost)
			id, request := f.id, bytes.Clone(f.payload)
			s.running.Go(func() {
				defer busy.Add(-cost)
				reply, err := h.Serve(ctx, request, nil)
				if _, err := c.Write(appendReply(nil, id, reply, err)); err != nil {
					c.abort()
				}
			})
		}
	}
}

func appendReply(dst []byte, id uint32, reply []byte, err error) []byte {
	if len(reply) > MaxPayload {
		err = errTooLarge
	}
	if err != nil {
		text := err.Error()
		return appendFrame(dst, frame{id: id, tag: tagError, payload: []byte(text[:min(len(text), MaxPayload)])})
	}
	return appendFrame(dst, frame{id: id, tag: tagAnswer, payload: reply})
}
