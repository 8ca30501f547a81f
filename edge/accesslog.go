package edge

import (
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/valyala/fasthttp"
)

const (
	accessBuffer     = 4 << 20
	accessFlushEvery = 100 * time.Millisecond
	// maxLogged bounds each field that a client chooses.
	maxLogged = 512
)

func (n *Node) startAccessLog() {
	dropped := promauto.With(n.registry).NewCounter(prometheus.CounterOpts{
		Name: "hopring_access_log_dropped_total", Help: "Lines lost to a slow or failing disk.",
	})
	if n.cfg.AccessLog == nil {
		return
	}
	spool := &spool{dropped: dropped}
	n.access = slog.New(slog.NewJSONHandler(spool, nil))
	stop, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		spool.drain(n.cfg.AccessLog, stop)
	}()
	n.onStop(func() error {
		close(stop)
		select {
		case <-done:
		case <-time.After(5 * time.Second):
			n.log.Warn("the access log is not taking its last lines")
		}
		return nil
	})
}

// logAccess leaves out the query, which may hold secrets.
func (n *Node) logAccess(ctx *fasthttp.RequestCtx, path []byte) {
	text := func(key string, value []byte) slog.Attr {
		return slog.String(key, string(value[:min(len(value), maxLogged)]))
	}
	n.access.LogAttrs(n.life, slog.LevelInfo, "request",
		slog.String("client", n.policy.proxies.Client(ctx).String()),
		text("method", ctx.Method()),
		text("host", ctx.Host()),
		text("path", path),
		slog.Int("status", ctx.Response.StatusCode()),
		slog.Float64("seconds", time.Since(ctx.Time()).Seconds()),
		text("user_agent", ctx.UserAgent()),
		text("referrer", ctx.Referer()),
	)
}

// A spool takes lines without ever making a request wait for the disk.
type spool struct {
	dropped prometheus.Counter
	mu      sync.Mutex
	pending []byte
	lines   int
}

func (s *spool) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.pending)+len(line) > accessBuffer {
		s.dropped.Inc()
	} else {
		s.pending, s.lines = append(s.pending, line...), s.lines+1
	}
	return len(line), nil
}

func (s *spool) drain(to io.Writer, stop <-chan struct{}) {
	var batch []byte
	for last := false; !last; {
		select {
		case <-time.After(accessFlushEvery):
		case <-stop:
			last = true
		}
		s.mu.Lock()
		lines := s.lines
		batch, s.pending, s.lines = s.pending, batch[:0], 0
		s.mu.Unlock()
		if lines == 0 {
			continue
		}
		if _, err := to.Write(batch); err != nil {
			s.dropped.Add(float64(lines))
		}
	}
}
