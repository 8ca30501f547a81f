package edge

import (
	"context"
	"io"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"hopring/edge/internal/core"
	"hopring/edge/internal/core/saved"
	"hopring/internal/retry"
)

const (
	// restPerSave keeps a large cache on a slow disk from being saved all the time.
	restPerSave     = 10
	exitSaveTimeout = 15 * time.Second
)

// A savedCache carries a node's cache over a restart. No failure of it stops the node.
type savedCache struct {
	*Node
	dir *saved.Dir
	// address names the store, if that can be done without reaching it.
	address string
	// standsAlone is set if what was loaded may be served while the store is unreachable.
	standsAlone bool

	links, savedAt prometheus.Gauge
	failures       prometheus.Counter
}

// loadCache returns nil for a node that saves nothing.
func (n *Node) loadCache() *savedCache {
	if n.cfg.CacheDir == "" {
		return nil
	}
	if n.cfg.CacheSave == 0 {
		// A file that outlived this run would lack what the node learns in it.
		if err := saved.Remove(n.cfg.CacheDir); err != nil {
			n.log.Warn("could not remove the saved cache", "error", err)
		}
		return nil
	}
	dir, err := saved.OpenDir(n.cfg.CacheDir)
	if err != nil {
		n.log.Warn("the cache will not be saved; check --data-dir, or set --cache-save 0", "data_dir", n.cfg.CacheDir, "error", err)
		return nil
	}
	n.onStop(dir.Close)
	factory := promauto.With(n.registry)
	s := &savedCache{
		Node: n, dir: dir,
		links:    factory.NewGauge(prometheus.GaugeOpts{Name: "hopring_cache_saved_links", Help: "Links in the saved cache."}),
		savedAt:  factory.NewGauge(prometheus.GaugeOpts{Name: "hopring_cache_saved_timestamp_seconds", Help: "When the saved cache was last current."}),
		failures: factory.NewCounter(prometheus.CounterOpts{Name: "hopring_cache_save_failures_total", Help: "Failed saves of the cache."}),
	}
	if late, ok := n.cfg.Store.(lateStore); ok {
		s.address = late.Address()
	}
	err = dir.Read(func(file *io.SectionReader, cleanExit bool) (err error) {
		began, links := time.Now(), int64(0)
		if links, s.standsAlone, err = n.core.LoadCache(file, cleanExit, s.address); err == nil {
			n.log.Info("loaded the saved cache", "links", links, "clean_exit", cleanExit, "took", time.Since(began).Round(time.Millisecond))
		}
		return err
	})
	if err != nil {
		n.log.Warn("ignoring the saved cache", "reason", err)
	}
	if err := dir.Spend(); err != nil {
		s.standsAlone = false
		n.log.Warn("could not mark the saved cache as used", "error", err)
	}
	return s
}

// keep saves now and then, and once more when the node has answered its last request.
func (s *savedCache) keep() {
	ctx, stop := context.WithCancel(s.life)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		var last core.SaveMark
		for rest := s.cfg.CacheSave; retry.Sleep(ctx, rest); {
			began := time.Now()
			if mark, checked := s.core.SaveMark(); checked && (mark == last || s.save(ctx, false)) {
				last = mark
				s.savedAt.Set(float64(began.UnixMilli()) / 1000)
			}
			rest = max(s.cfg.CacheSave, restPerSave*time.Since(began))
		}
	}()
	s.onStop(func() error {
		stop()
		<-stopped
		ctx, cancel := context.WithTimeout(context.Background(), exitSaveTimeout)
		defer cancel()
		if _, checked := s.core.SaveMark(); checked {
			s.save(ctx, true)
		}
		return nil
	})
}

func (s *savedCache) save(ctx context.Context, cleanExit bool) bool {
	var links int64
	err := s.dir.Write(cleanExit, func(to io.Writer) (err error) {
		links, err = s.core.SaveCache(ctx, to, s.address)
		return err
	})
	if err == nil {
		s.links.Set(float64(links))
	} else if cleanExit || ctx.Err() == nil {
		s.failures.Inc()
		s.log.Warn("could not save the cache in --data-dir", "error", err)
	}
	return err == nil
}
