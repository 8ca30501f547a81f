package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"hopring/edge/internal/cluster/peer"
	"hopring/edge/internal/core/allowance"
	"hopring/edge/internal/core/cache"
	"hopring/edge/internal/core/codes"
	"hopring/edge/internal/core/domains"
	"hopring/edge/internal/core/journal"
	"hopring/edge/internal/core/stops"
	"hopring/internal/fair"
	"hopring/internal/retry"
	"hopring/internal/role"
	"hopring/store"
)

// These parts of the cache, one in so many, are set aside.
const (
	// nearShare holds other owners' hottest links.
	nearShare = 10
	// freshShare holds new links when visited ones fill the rest.
	freshShare = 32
)

// Config is what a Core needs. Only Store is required.
type Config struct {
	Store store.Store
	// CacheSize bounds all cached links, in bytes.
	CacheSize int64
	// InRing sets a share of the cache aside for the near cache.
	InRing bool
	// Regional says that the store has several regions, for one that is not yet connected to say so itself.
	Regional bool
	// ReadOnly keeps visitors from writing to the store, as a link with a click limit would have them.
	ReadOnly bool
	// HistoryRetention is how long a version is kept once an edit has replaced it. Zero keeps none.
	HistoryRetention time.Duration
	// Now is the wall clock, for expiry and a link's times. No rule depends on it.
	Now    func() time.Time
	Logger *slog.Logger
	// Observe hears how long each of the store's Operations took.
	Observe func(operation string, took time.Duration, failed bool)
}

// Core is safe for concurrent use once Start has returned.
type Core struct {
	store store.Store
	// roles is the same store, for its optional roles.
	roles     any
	local     role.LocalJournal // or nil
	documents store.Documents   // or nil
	archive   store.Archive     // or nil
	regions   *regions          // or nil
	changes   ChangeLog         // or nil
	now       func() time.Time
	log       *slog.Logger

	own, near, fresh *cache.Cache
	outbox           outbox
	regulars         doorkeeper
	view             view
	flights          flights
	owners           atomic.Pointer[peer.Owners]
	revoked          atomic.Pointer[func(id string)]
	linkHeard        atomic.Pointer[func(flat string)]
	directory        atomic.Pointer[domains.Directory]
	stopped          stopped
	files            *files
	documentHearers  hearers
	// identityAssumed is set while the store's identity is known only from the saved cache, or a region's own replicas.
	identityAssumed atomic.Bool
	// storeWithheld is set while the store may be one whose answers are wrong, such as half loaded.
	storeWithheld atomic.Bool

	reader     journal.Reader
	syncs      *journal.Syncer
	appender   *journal.Appender
	pool       *codes.Pool
	allowances *allowance.Book
	teller     *allowance.Teller
	readOnly   bool
	// historyRetention is as in Config.
	historyRetention time.Duration
	// pickBlock is random, except in tests that need claims to collide.
	pickBlock func() uint64
	// unsettled holds links that were perhaps written, but not journalled.
	unsettled   chan store.Key
	checkpoints chan []byte

	reads, doubtfulReads *gate
	turns                *fair.Queue
	lanes                [len(laneWidths)]*fair.Queue
	room                 room
	revalidations        chan struct{}
	counts               counts
	indexWork            indexWork

	// life ends at Close.
	life    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

// New returns a Core that has not touched the store yet. It must be closed.
func New(cfg Config) (*Core, error) {
	c := &Core{
		store:         cfg.Store,
		roles:         cfg.Store,
		now:           cfg.Now,
		log:           cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler)),
		files:         newFiles(),
		pickBlock:     randomBlock,
		unsettled:     make(chan store.Key, maxUnsettled),
		checkpoints:   make(chan []byte, 1),
		reads:         newGate(maxReads, readQueueTime),
		doubtfulReads: newGate(maxDoubtfulReads, readQueueTime),
		room:          room{most: float64(turnsFor(cfg.Store)) / 2},
		revalidations: make(chan struct{}, maxRevalidations),
	}
	if c.now == nil {
		c.now = time.Now
	}
	if cfg.Observe != nil {
		c.store = timedStore{cfg.Store, cfg.Observe}
	}
	c.turns = fair.New(turnsFor(cfg.Store), c.turnTerms)
	for lane, width := range laneWidths {
		c.lanes[lane] = fair.New(width, c.laneTerms(Lane(lane)))
	}
	if err := c.makeCaches(cfg); err != nil {
		return nil, err
	}
	c.view.begin(emptyCheckpoint())
	c.documents, _ = cfg.Store.(store.Documents)
	c.archive, _ = cfg.Store.(store.Archive)
	c.historyRetention = cfg.HistoryRetention
	c.directory.Store(domains.Empty)
	c.stopped.set.Store(stops.Empty)
	c.syncs = journal.NewSyncer(c.sync)
	if c.local, _ = role.Of[role.LocalJournal](cfg.Store); c.local != nil {
		c.syncs.Gap = localGap
	}
	c.reader.Log = countedJournal{c.store, &c.counts.journalReads}
	stock := codes.Small
	if s, ok := role.Of[regionalStore](cfg.Store); ok && (cfg.Regional || s.Regional()) {
		c.regions, stock = c.newRegions(s), codes.HoursWorth
		c.reader.Log = &c.regions.journal
	}
	c.appender = journal.NewAppender(c.reader.Log, c.view.position)
	c.appender.RoundTrip = c.roundTrip
	c.pool = codes.NewPool(stock, c.claimBlocks)
	c.life, c.stop = context.WithCancel(context.Background())
	c.allowances, c.readOnly = allowance.New(bank{c}, c.claimPace), cfg.ReadOnly
	c.teller = allowance.NewTeller(c.life, counters{c, newGate(maxClaims, claimQueueTime)}, c.claimPace)
	return c, nil
}

func (c *Core) makeCaches(cfg Config) error {
	var nearSize, freshSize int64
	if cfg.InRing {
		nearSize = cfg.CacheSize / nearShare
	}
	// A read of a local store costs too little to give up cache for.
	if _, local := role.Of[role.LocalJournal](cfg.Store); !local {
		freshSize = max(cfg.CacheSize/freshShare, cache.MinSize)
	}
	var made []*cache.Cache
	for _, size := range []int64{cfg.CacheSize - nearSize - freshSize, nearSize, freshSize} {
		next, err := cache.New(size)
		if err != nil {
			for _, earlier := range made {
				earlier.Close()
			}
			return err
		}
		made = append(made, next)
	}
	c.own, c.near, c.fresh, c.regulars = made[0], made[1], made[2], newDoorkeeper(nearSize)
	return nil
}

func (c *Core) caches() [3]*cache.Cache { return [...]*cache.Cache{c.own, c.near, c.fresh} }

// Start replays the journal and claims the first blocks. It waits for the store until ctx ends. In a
// region that is cut off, it starts without either.
func (c *Core) Start(ctx context.Context) error {
	began := time.Now()
	if err := c.patiently(ctx, "replaying the journal", func(ctx context.Context) error {
		err := c.Replay(ctx)
		if err != nil && c.CutOff() && time.Since(began) > cutOffPatience {
			return c.startCutOff(ctx, err)
		}
		return err
	}); err != nil {
		return err
	}
	c.runInBackground()
	// A node that cannot write, as on a full disk, can still redirect.
	first, cancel := context.WithTimeout(ctx, 2*writeTimeout)
	defer cancel()
	if !c.identityAssumed.Load() {
		if err := c.patiently(first, "claiming blocks of ids", c.pool.Refill); err != nil {
			c.log.Warn("no links can be generated yet", "error", err)
		}
	}
	c.running.Go(func() { c.pool.Run(c.life) })
	return ctx.Err()
}

func (c *Core) runInBackground() {
	c.Follow()
	c.running.Go(c.settleInBackground)
	c.running.Go(c.saveCheckpoints)
}

// Replay syncs once, before Follow. Start does both.
func (c *Core) Replay(ctx context.Context) error { return c.syncs.Once(ctx) }

// Follow keeps syncing, and lets the node append to the journal, until Close.
func (c *Core) Follow() {
	c.running.Go(func() { c.syncs.Run(c.life, c.syncReporter()) })
	c.running.Go(func() { c.appender.Run(c.life) })
}

// patiently retries a step of start-up, and says now and then what it is waiting for.
func (c *Core) patiently(ctx context.Context, step string, try func(context.Context) error) error {
	said := time.Now()
	err := retry.Do(ctx, func() error {
		err := try(ctx)
		if err != nil && time.Since(said) > 5*time.Second {
			c.log.Warn("still "+step, "error", err)
			said = time.Now()
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("%s: %w", step, errors.Join(err, ctx.Err()))
	}
	return nil
}

// Close ends background work and frees the cache. It leaves the store open.
func (c *Core) Close() {
	c.allowances.Close()
	c.stop()
	c.running.Wait()
	for _, each := range c.caches() {
		each.Close()
	}
}

// SetOwners gives the node a view of the ring. Until then it owns every code.
func (c *Core) SetOwners(owners peer.Owners) { c.owners.Store(&owners) }

func (c *Core) owner(hash uint64) peer.Peer {
	if owners := c.owners.Load(); owners != nil {
		return (*owners).Owner(hash)
	}
	return nil
}

// Handlers answers other nodes' lookups, journal entries, new links and claims of clicks.
func (c *Core) Handlers() peer.Handlers {
	return peer.Handlers{
		peer.Lookup: {Try: c.tryPeerLookup, Serve: c.servePeerLookup},
		peer.Append: {Serve: c.servePeerAppend},
		peer.Relay:  {Serve: c.servePeerRelay},
		peer.Offer:  {Serve: c.servePeerOffer},
		peer.Claim:  {Serve: c.servePeerClaim},
	}
}

// Now reads the node's wall clock.
func (c *Core) Now() time.Time { return c.now() }

// Lag is the time since the last completed journal sync began.
func (c *Core) Lag() time.Duration { return c.syncs.Lag() }

// StoreID is the same at all nodes that use one store.
func (c *Core) StoreID() string { return c.view.whose().ID }

// Secret returns the store's secret.
func (c *Core) Secret() [32]byte { return c.view.whose().Secret }
