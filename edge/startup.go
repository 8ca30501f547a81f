package edge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hopring/edge/internal/core"
	"hopring/edge/internal/maintain"
	"hopring/internal/region"
)

// storePatience is how long a node whose saved cache can stand alone waits for its store to open.
const storePatience = 5 * time.Second

// lateStore is the role of a store whose calls fail until Await has returned nil.
type lateStore interface {
	Await(ctx context.Context) error
	// Address tells the store from others without reaching it.
	Address() string
}

func (n *Node) startCore(ctx context.Context) (err error) {
	if n.cfg.Store == nil {
		if n.cfg.Store, err = n.cfg.OpenStore(ctx); err != nil {
			return err
		}
	}
	if err := n.readRegions(); err != nil {
		return err
	}
	n.core, err = core.New(core.Config{
		Store: n.cfg.Store, CacheSize: n.cfg.CacheSize, InRing: n.cfg.Cluster.Listen != "", Now: n.cfg.Now, Logger: n.log,
		Regional: n.cluster.region != "", ReadOnly: n.cfg.API.ReadOnly, Observe: observeStore(n.registry),
		HistoryRetention: n.cfg.HistoryRetention,
	})
	if err != nil {
		return fmt.Errorf("--cache-size: %w", err)
	}
	n.handlers = n.core.Handlers()
	opened, cache := n.awaitStore(), n.loadCache()

	var patience <-chan time.Time
	if cache != nil && cache.standsAlone {
		patience = time.After(storePatience)
	}
	select {
	case <-ctx.Done():
		err = ctx.Err()
	case err = <-opened:
		if err == nil {
			err = n.startOnStore(ctx)
		}
	case <-patience:
		n.registry.MustRegister(prometheus.CollectorFunc(n.collectCore))
		n.core.StartWithoutStore()
		n.leaveIfRefused(opened)
	}
	if err == nil && cache != nil {
		cache.keep()
	}
	return err
}

func (n *Node) startOnStore(ctx context.Context) error {
	n.registry.MustRegister(prometheus.CollectorFunc(n.collectCore))
	if err := n.core.Start(ctx); err != nil {
		return err
	}
	if n.cluster.region != "" && !n.core.Current() {
		ctx = region.Within(ctx, region.Local)
	}
	// A load that began during the replay cannot have noticed this node. One that begins now will.
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	if err := maintain.RefuseHalfLoaded(ctx, n.cfg.Store); errors.Is(err, maintain.ErrHalfLoaded) {
		return err
	}
	return nil
}

// awaitStore reports, once, that the store is open or never will be.
func (n *Node) awaitStore() <-chan error {
	ctx, stop := context.WithCancel(n.life)
	opened, done := make(chan error, 1), make(chan struct{})
	go func() {
		defer close(done)
		var err error
		if late, ok := n.cfg.Store.(lateStore); ok {
			err = late.Await(ctx)
		}
		if err == nil {
			err = n.checkRegions(ctx)
		}
		if err == nil {
			// The region may be cut off. The others are asked too, after the replay.
			err = maintain.RefuseHalfLoaded(region.Within(ctx, region.Local), n.cfg.Store)
		}
		opened <- err
	}()
	n.onStop(func() error {
		stop()
		<-done
		return nil
	})
	return opened
}

// leaveIfRefused ends a node that started without its store if that turns out to be of no use, as
// with a wrong password. Shutdown then returns the cause.
func (n *Node) leaveIfRefused(opened <-chan error) {
	refused := make(chan error, 1)
	go func() {
		err := <-opened
		if err == nil {
			err = n.core.AdmitStore()
		}
		if err != nil && !errors.Is(err, context.Canceled) {
			refused <- err
			n.askToDrain()
		}
	}()
	n.onStop(func() error {
		select {
		case err := <-refused:
			return err
		default:
			return nil
		}
	})
}
