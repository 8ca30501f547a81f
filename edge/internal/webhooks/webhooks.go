// Package webhooks sends the feed's events to users' receivers, at least once each.
//
// Any node manages webhooks, and the holder of one lease delivers for all regions. It runs a worker for
// each webhook, with a cursor and a request in flight of its own, so that no receiver waits for another.
package webhooks

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"hopring/edge/internal/core"
	"hopring/edge/internal/events"
	"hopring/edge/internal/outgoing"
	"hopring/edge/internal/policy/sealing"
)

const (
	// A webhook's requests beside its first share these slots.
	spareSlots, spareSlotsOfOwner = 256, 32
	testSlots, testSlotsOfOwner   = 64, 2
	// A webhook that reads further ahead than ownBytes needs one of these.
	largeSlots, largeSlotsOfOwner = 16, 4
	// savesPerSecond bounds the conditional writes of all webhooks' progress.
	savesPerSecond = 20
)

// Config is what a Manager works with.
type Config struct {
	Core   *core.Core
	Feed   *events.Feed
	Dialer outgoing.Dialer
	// Secrets encrypt URLs and secrets. The first seals, and any opens.
	Secrets []string
	// Stands reports whether a grant's key may still be used.
	Stands func(context.Context, Grant) (bool, error)
	// Alone says that the store has no other node. It needs no lease then, which would outlast a crash.
	Alone   bool
	Version string
	Log     *slog.Logger
}

// A Manager keeps webhooks, and after Deliver takes its part in sending to them.
type Manager struct {
	cfg            Config
	core           *core.Core
	keys           func() (sealing.Keyring, error)
	client         *http.Client
	spare, testing *slots
	large          *slots
	reading        *semaphore.Weighted
	pace           *pace
	saves          *rate.Limiter
	complaints     rate.Sometimes
	counts         counts
	crew           crew
}

// New runs nothing, and reaches no store.
func New(cfg Config) *Manager {
	return &Manager{
		cfg: cfg, core: cfg.Core, client: cfg.Dialer.Client(spareSlotsOfOwner), counts: newCounts(),
		keys:  sync.OnceValues(func() (sealing.Keyring, error) { return sealing.New("webhooks", cfg.Secrets) }),
		spare: newSlots(spareSlots, spareSlotsOfOwner), testing: newSlots(testSlots, testSlotsOfOwner),
		large:      newSlots(largeSlots, largeSlotsOfOwner),
		reading:    semaphore.NewWeighted(readsAtOnce),
		pace:       newPace(cfg.Core.Busy),
		saves:      rate.NewLimiter(savesPerSecond, savesPerSecond),
		complaints: rate.Sometimes{Interval: 10 * time.Second},
		crew:       crew{stirred: make(chan struct{}, 1)},
	}
}

// complain keeps an outage from flooding the log.
func (m *Manager) complain(message string, args ...any) {
	m.complaints.Do(func() { m.cfg.Log.Warn(message, args...) })
}
