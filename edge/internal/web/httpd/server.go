// Package httpd runs fasthttp with the bounds that it lacks: on connections, on slow clients, on
// request bodies, and on the time that a shutdown takes.
package httpd

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/time/rate"

	"hopring/edge/internal/web/quick"
	"hopring/edge/internal/web/socket"
)

// headerBytes bounds a request's line and headers. It leaves room for 16 KiB of cookies.
const headerBytes = 24 << 10

// Config is what a Server needs.
type Config struct {
	Handler fasthttp.RequestHandler
	// Try, if set, lets plain connections take the quick path. It must agree with Handler.
	Try func(*fasthttp.RequestCtx) quick.Verdict
	// Refuse answers a request that could not be read, or whose handler panicked.
	Refuse func(ctx *fasthttp.RequestCtx, status int, cause string)
	// TLS is nil for plain HTTP.
	TLS *tls.Config
	// MaxConns is lowered to fit the limit on open files.
	MaxConns int
	// Beside, if set, is a running server whose MaxConns bounds both together. They shut down together too.
	Beside *Server
	Log    *slog.Logger
}

// Server serves one listener.
type Server struct {
	cfg      Config
	http     *fasthttp.Server
	listener net.Listener
	conns    *registry
	bodies   atomic.Int64
	closing  atomic.Bool
	serving  sync.WaitGroup
	complain rate.Sometimes
	warning  atomic.Bool
	// Either loop accepts connections, or a goroutine which closes accepted at its end.
	loop     *quick.Loop
	accepted chan struct{}
}

// Serve starts serving, until Shutdown.
func Serve(listener net.Listener, cfg Config) *Server {
	s := &Server{cfg: cfg, listener: listener, accepted: make(chan struct{})}
	if cfg.Beside != nil {
		s.conns = cfg.Beside.conns
	} else {
		s.conns = newRegistry(cfg.MaxConns)
	}
	s.conns.servers.Add(1)
	s.complain.Interval = 10 * time.Second
	s.http = &fasthttp.Server{
		Handler:      s.handle,
		ErrorHandler: s.unreadable,
		ConnState:    noteState,
		// The registry bounds connections and keeps their deadlines.
		Concurrency:    1 << 30,
		ReadBufferSize: headerBytes,
		// Otherwise fasthttp allocates whatever Content-Length claims. ReadBody takes its place.
		StreamRequestBody:            true,
		MaxRequestBodySize:           freeBody,
		DisablePreParseMultipartForm: true,
		NoDefaultServerHeader:        true,
		NoDefaultContentType:         true,
		SecureErrorLogMessage:        true,
		Logger:                       slog.NewLogLogger(cfg.Log.Handler(), slog.LevelDebug),
	}
	if !s.startQuick() {
		go s.accept()
	}
	return s
}

func (s *Server) accept() {
	defer close(s.accepted)
	for {
		accepted, err := s.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			s.cannotAccept(err)
			time.Sleep(20 * time.Millisecond)
			continue
		}
		c := s.admit(accepted)
		if c == nil {
			accepted.Close()
			continue
		}
		s.serving.Go(func() {
			defer s.conns.release(c)
			defer accepted.Close()
			socket.Serve(accepted, func(lean net.Conn) {
				var stream net.Conn = c
				if c.lean = lean; s.cfg.TLS != nil {
					stream = tls.Server(c, s.cfg.TLS)
				}
				_ = s.http.ServeConn(stream) // a client's faults are not the node's to log
			})
		})
	}
}

// cannotAccept makes room, as the process is most likely out of file descriptors.
func (s *Server) cannotAccept(err error) {
	s.warn("cannot accept connections", "error", err)
	s.conns.evict()
}

func (s *Server) admit(accepted net.Conn) *conn {
	c := s.conns.admit(accepted)
	if c == nil {
		s.warn("refusing connections: raise --max-connections and the limit on open files")
	}
	return c
}

// warn does not wait for the log, as its caller may be serving every connection.
func (s *Server) warn(message string, args ...any) {
	s.complain.Do(func() {
		if !s.warning.Swap(true) {
			go func() {
				defer s.warning.Store(false)
				s.cfg.Log.Warn(message, args...)
			}()
		}
	})
}

func (s *Server) handle(ctx *fasthttp.RequestCtx) {
	defer s.survive(ctx)
	s.cfg.Handler(ctx)
	if ctx.Request.IsBodyStream() && ctx.Request.Header.ContentLength() != 0 {
		// A body that nobody read.
		hangUpGently(ctx)
	}
	if s.closing.Load() {
		ctx.SetConnectionClose()
	}
}

// survive is deferred, and turns a panic into an answer.
func (s *Server) survive(ctx *fasthttp.RequestCtx) {
	if cause := recover(); cause != nil {
		s.cfg.Log.Error("a request's handler panicked", "cause", cause, "stack", string(debug.Stack()))
		ctx.Response.Reset()
		s.cfg.Refuse(ctx, fasthttp.StatusInternalServerError, "the node has a bug, which it has logged")
		ctx.SetConnectionClose()
	}
}

func (s *Server) unreadable(ctx *fasthttp.RequestCtx, err error) {
	hangUpGently(ctx)
	status, cause := diagnose(err)
	s.cfg.Refuse(ctx, status, cause)
}

func diagnose(err error) (status int, cause string) {
	if timeout, ok := errors.AsType[interface {
		error
		Timeout() bool
	}](err); ok && timeout.Timeout() || errors.Is(err, os.ErrDeadlineExceeded) {
		return fasthttp.StatusRequestTimeout, "the request took too long to arrive"
	}
	if _, ok := errors.AsType[*fasthttp.ErrSmallBuffer](err); ok {
		return fasthttp.StatusRequestHeaderFieldsTooLarge, "the request's headers are larger than 24 KiB"
	}
	return fasthttp.StatusBadRequest, "the request is not valid HTTP"
}

// Conns counts the open connections, and those closed so far to make room. Those of a server beside
// another count as the other's.
func (s *Server) Conns() (open, evicted int64) {
	if s.cfg.Beside != nil {
		return 0, 0
	}
	return s.conns.counts()
}

// ExpectShutdown returns how long before Shutdown it must come, for a client which has connected but
// not yet spoken to get its time to linger too.
func (s *Server) ExpectShutdown() time.Duration {
	if s.loop == nil {
		return 0
	}
	s.loop.StopDeferring()
	return quick.Deferral + tick
}

// Shutdown stops accepting, and ends each connection with its next answer. A connection gets linger
// to send one more request, so that none is closed under a request that is on its way. When ctx
// ends, the rest are cut.
func (s *Server) Shutdown(ctx context.Context, linger time.Duration) error {
	s.closing.Store(true)
	if s.loop != nil {
		s.loop.StopAccepting()
		defer s.loop.Close()
	} else {
		s.listener.Close()
		<-s.accepted
	}
	defer s.conns.stop()
	done := make(chan struct{})
	go func() {
		s.serving.Wait()
		close(done)
	}()
	for wait := linger; ; wait = 50 * time.Millisecond {
		select {
		case <-done:
			return nil
		case <-time.After(wait):
			s.conns.interruptIdle()
		case <-ctx.Done():
			s.conns.cutAll()
			return ctx.Err()
		}
	}
}
