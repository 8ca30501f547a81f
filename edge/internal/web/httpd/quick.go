package httpd

import (
	"errors"
	"net"

	"github.com/valyala/fasthttp"

	"hopring/edge/internal/web/quick"
)

// startQuick reports whether the quick path has taken the listener.
func (s *Server) startQuick() bool {
	if s.cfg.Try == nil || s.cfg.TLS != nil {
		return false
	}
	var err error
	s.loop, err = quick.Start(s.listener, quick.Config{
		Try: s.try, Handle: s.handle, Admit: s.keep, CannotAccept: s.cannotAccept, HeaderBytes: headerBytes,
	})
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		s.cfg.Log.Warn("connections will cost more CPU and memory than usual", "error", err)
	}
	return err == nil
}

func (s *Server) try(ctx *fasthttp.RequestCtx) (verdict quick.Verdict) {
	verdict = quick.Answered // which a panic is
	defer s.survive(ctx)
	if verdict = s.cfg.Try(ctx); verdict == quick.Answered && s.closing.Load() {
		ctx.SetConnectionClose()
	}
	return verdict
}

func (s *Server) keep(accepted net.Conn) quick.Keeper {
	c := s.admit(accepted)
	if c == nil {
		return nil
	}
	c.lean, c.borrowed = accepted, true
	s.serving.Add(1)
	return &keeper{c, s}
}

// A keeper holds a connection of the quick path to the same bounds as any other.
type keeper struct {
	*conn
	server *Server
}

func (k *keeper) Rest(answered bool) {
	if k.answered, k.received = answered, 0; answered {
		k.await(idle, k.clock.Load())
	} else {
		k.await(fresh, k.clock.Load()-quick.Deferral.Milliseconds())
	}
}

func (k *keeper) Work() { k.state.Store(int64(working)) }

func (k *keeper) Serve() (open bool) {
	k.between = false
	_ = k.server.http.ServeConn(k.conn) // a client's faults are not the node's to log
	return k.between
}

func (k *keeper) Release() {
	k.server.conns.release(k.conn)
	k.server.serving.Done()
}

// noteState lets a borrowed connection tell when fasthttp holds nothing of another request.
func noteState(stream net.Conn, state fasthttp.ConnState) {
	if c, ok := stream.(*conn); ok && c.borrowed && state != fasthttp.StateClosed {
		c.between = state == fasthttp.StateIdle
	}
}
