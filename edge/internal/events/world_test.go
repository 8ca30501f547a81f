package events

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"hopring/edge/internal/core"
	"hopring/internal/region"
	"hopring/internal/wire"
	"hopring/store"
)

// A world runs real cores and feeds on a fake clock, over a store that can fail as Cassandra does.
type world struct {
	t *testing.T
	// regional gives each node a region, named as the node is.
	regional bool
	// writeQuorum, unless it is 0, is how many of three replicas a new link needs. All else needs two, and
	// down are away.
	writeQuorum int64
	down        atomic.Int64
	// chaos is the share of calls that go wrong, in thousandths.
	chaos atomic.Int64
	calls sync.WaitGroup

	mu    sync.Mutex
	dice  *rand.Rand
	nodes map[string]*node
	cut   map[string]bool

	versions map[store.Key][]store.Link
	// halfDone has conditional writes that the next one to their link will complete.
	halfDone  map[store.Key]func()
	journal   []store.JournalRow
	blocks    map[uint64]store.Claim
	documents map[[2]string]store.Document
	items     map[string]map[string]stampedItem
	// stranded has, by region, the writes that no other has. Only a read that asks every region brings them over.
	stranded map[string][]func()
}

type stampedItem struct {
	store.Item
	stamp time.Time
}

func simulate(t *testing.T, seed uint64, run func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			t: t, dice: rand.New(rand.NewPCG(seed, 0)), nodes: map[string]*node{}, cut: map[string]bool{},
			versions: map[store.Key][]store.Link{}, halfDone: map[store.Key]func(){}, blocks: map[uint64]store.Claim{},
			documents: map[[2]string]store.Document{}, items: map[string]map[string]stampedItem{}, stranded: map[string][]func(){},
		}
		defer func() {
			for _, n := range w.nodes {
				n.kill()
			}
			w.calls.Wait()
		}()
		run(t, w)
	})
}

func (w *world) locked(work func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	work()
}

func (w *world) roll(n int) (roll int) {
	w.locked(func() { roll = w.dice.IntN(n) })
	return roll
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

type node struct {
	*core.Core
	feed *Feed
	w    *world
	name string
	dead atomic.Bool
	// fail, if it is set, picks calls that are to fail without effect.
	fail atomic.Pointer[func(op, about string) bool]
	made atomic.Int64
	end  sync.Once
}

// start returns nil if the node is killed meanwhile.
func (w *world) start(name string, skew time.Duration, cfg Config) *node {
	n := &node{w: w, name: name}
	var err error
	if n.Core, err = core.New(core.Config{Store: simStore{node: n}, CacheSize: 1 << 20, Now: func() time.Time { return time.Now().Add(skew) }}); err != nil {
		panic(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	if n.Start(ctx) != nil {
		n.Close()
		return nil
	}
	cfg.Core, cfg.Log = n.Core, slog.New(slog.DiscardHandler)
	cfg.Show = func(link store.Link) wire.Link {
		return wire.Link{Code: link.Code, Title: link.Title, Version: link.Version, Owner: link.Owner}
	}
	if cfg.Allow == nil {
		cfg.Allow = func(context.Context) error { return nil }
	}
	n.feed = Start(ctx, cfg)
	n.feed.HeedFlag(ctx)
	w.locked(func() { w.nodes[name] = n })
	return n
}

// kill leaves the node's calls in flight to land.
func (n *node) kill() {
	n.dead.Store(true)
	n.stop()
}

func (n *node) stop() {
	n.end.Do(func() {
		n.feed.Close()
		n.Close()
		n.dead.Store(true)
	})
}

func (n *node) failing(fail func(op, about string) bool) { n.fail.Store(&fail) }

var errSim = errors.New("simulated timeout")

type simStore struct {
	store.Store
	node *node
}

// call runs apply under the world's lock, unless it is dropped. Its answer may be lost, it may land after its
// caller has given up, and the node may die just before or after it. Only a local one works in a cut-off region.
func call[T any](ctx context.Context, s simStore, op, about string, local bool, apply func(w *world) (T, error)) (none T, _ error) {
	n, w := s.node, s.node.w
	if op != "ReadJournal" {
		n.made.Add(1)
	}
	before, lost, dies := time.Duration(1+w.roll(3000))*time.Microsecond, false, false
	dropped := ctx.Err() != nil || n.dead.Load()
	if fail := n.fail.Load(); fail != nil && *fail != nil && (*fail)(op, about) {
		dropped = true
	}
	w.locked(func() { dropped = dropped || w.cut[n.name] && !local || w.replicasFor(op, local) > 3-w.down.Load() })
	if int64(w.roll(1000)) < w.chaos.Load() {
		switch roll := w.roll(40); {
		case roll < 8:
			dropped = true
		case roll < 16:
			lost = true
		case roll < 24:
			lost, before = true, time.Duration(w.roll(20_000))*time.Millisecond
		case roll < 38 || op == "ReadJournal":
			before = time.Duration(w.roll(1500)) * time.Millisecond
		default:
			dies, dropped = true, dropped || roll == 38
		}
	}
	var result T
	var err error
	done := make(chan struct{})
	if !dropped {
		w.calls.Go(func() {
			time.Sleep(before)
			if w.locked(func() { result, err = apply(w) }); !lost && !dies {
				close(done)
			}
		})
	}
	if dies {
		n.dead.Store(true)
	}
	select {
	case <-done:
		if !n.dead.Load() {
			return result, err
		}
	case <-ctx.Done():
	case <-time.After(2 * time.Second):
	}
	return none, cmp.Or(ctx.Err(), errSim)
}

// replicasFor follows the levels of package cassandra.
func (w *world) replicasFor(op string, local bool) int64 {
	switch quorum := cmp.Or(w.writeQuorum, 2); {
	case op == "Put":
		return quorum
	case local:
		return min(quorum, 2)
	}
	return 2
}

func (s simStore) WritesBelowQuorum() bool { return s.node.w.writeQuorum == 1 }

func (s simStore) Regional() bool { return s.node.w.regional }

func (s simStore) HasGenerator(context.Context, uint64) (bool, error) { return true, nil }

// gather does for a read what its reach would.
func (w *world) gather(ctx context.Context) {
	if reach := region.ReachOf(ctx); reach != region.Answering && reach != region.Everywhere {
		return
	}
	for name := range w.nodes {
		if w.cut[name] {
			region.FallShort(ctx)
			continue
		}
		for _, write := range w.stranded[name] {
			write()
		}
		delete(w.stranded, name)
	}
}

func (s simStore) Get(ctx context.Context, key store.Key) (store.Link, error) {
	return s.GetQuorum(ctx, key)
}

func (s simStore) GetQuorum(ctx context.Context, key store.Key) (store.Link, error) {
	return call(ctx, s, "Get", key.Code, false, func(w *world) (store.Link, error) {
		if w.gather(ctx); w.versions[key] == nil {
			return store.Link{}, store.ErrNotFound
		}
		return w.latest(key), nil
	})
}

func (w *world) latest(key store.Key) store.Link { return w.versions[key][len(w.versions[key])-1] }

func (s simStore) Put(ctx context.Context, link store.Link) error {
	_, err := call(ctx, s, "Put", link.Code, true, func(w *world) (any, error) {
		put := func() {
			if w.versions[link.Key] == nil {
				w.versions[link.Key] = []store.Link{link}
			}
		}
		if w.cut[s.node.name] {
			w.stranded[s.node.name] = append(w.stranded[s.node.name], put)
		} else {
			put()
		}
		return nil, nil
	})
	return err
}

// conditional completes the write before, and may leave this one half done.
func (s simStore) conditional(ctx context.Context, op string, key store.Key, write func(w *world) store.Outcome) (store.Outcome, error) {
	return call(ctx, s, op, key.Code, false, func(w *world) (store.Outcome, error) {
		if complete := w.halfDone[key]; complete != nil {
			delete(w.halfDone, key)
			complete()
		}
		if int64(w.dice.IntN(1000)) < w.chaos.Load() {
			w.halfDone[key] = func() { write(w) }
			s.node.dead.Store(true)
			return store.Outcome{}, errSim
		}
		return write(w), nil
	})
}

func (s simStore) Insert(ctx context.Context, link store.Link) (store.Outcome, error) {
	return s.conditional(ctx, "Insert", link.Key, func(w *world) store.Outcome {
		free := w.versions[link.Key] == nil
		if free {
			w.versions[link.Key] = []store.Link{link}
		}
		return store.Outcome{Applied: free, Nonce: w.versions[link.Key][0].CreateNonce}
	})
}

func (s simStore) Update(ctx context.Context, prev, next store.Link) (store.Outcome, error) {
	return s.conditional(ctx, "Update", prev.Key, func(w *world) store.Outcome {
		fits := w.latest(prev.Key).Version == prev.Version
		if fits {
			w.versions[prev.Key] = append(w.versions[prev.Key], next)
		}
		return store.Outcome{Applied: fits, Nonce: w.latest(prev.Key).EditNonce, Version: w.latest(prev.Key).Version}
	})
}

func (s simStore) Append(ctx context.Context, row store.JournalRow) (store.Outcome, error) {
	return call(ctx, s, "Append", "", false, func(w *world) (store.Outcome, error) {
		free := row.Seq == int64(len(w.journal))
		if free {
			w.journal = append(w.journal, row)
		}
		return store.Outcome{Applied: free, Nonce: w.journal[row.Seq].Nonce}, nil
	})
}

func (s simStore) ReadJournal(ctx context.Context, from int64, limit int) ([]store.JournalRow, error) {
	return call(ctx, s, "ReadJournal", "", false, func(w *world) ([]store.JournalRow, error) {
		end := min(int64(len(w.journal)), from+int64(limit), (from/store.JournalPageRows+1)*store.JournalPageRows)
		return slices.Clone(w.journal[min(from, end):end]), nil
	})
}

func (s simStore) SaveCheckpoint(context.Context, []byte) error { return nil }

func (s simStore) LoadCheckpoint(context.Context) ([]byte, error) { return nil, store.ErrNotFound }

func (s simStore) Identity(context.Context, store.Identity) (store.Identity, error) {
	return store.Identity{ID: "sim", Secret: [32]byte{1}}, nil
}

func (s simStore) ClaimBlock(_ context.Context, claim store.Claim) (held store.Claim, _ error) {
	w := s.node.w
	w.locked(func() {
		held = cmp.Or(w.blocks[claim.Block], claim)
		w.blocks[claim.Block] = held
	})
	return held, nil
}

func (s simStore) GetDocument(ctx context.Context, kind, name string) (store.Document, error) {
	return call(ctx, s, "GetDocument", name, false, func(w *world) (store.Document, error) {
		if doc, ok := w.documents[[2]string{kind, name}]; ok {
			return doc, nil
		}
		return store.Document{}, store.ErrNotFound
	})
}

func (s simStore) SwapDocument(ctx context.Context, prev, next store.Document) (store.Outcome, error) {
	return call(ctx, s, "SwapDocument", next.Name, false, func(w *world) (store.Outcome, error) {
		key := [2]string{next.Kind, next.Name}
		fits := w.documents[key].Version == prev.Version && w.documents[key].Nonce == prev.Nonce
		if len(next.Data) > 128<<10 {
			return store.Outcome{}, store.ErrRejected
		} else if fits {
			w.documents[key] = next
		}
		return store.Outcome{Applied: fits, Nonce: w.documents[key].Nonce, Version: w.documents[key].Version}, nil
	})
}

func (s simStore) DeleteDocument(context.Context, string, string) error { return errors.ErrUnsupported }

func (s simStore) ScanDocuments(context.Context, string, func(store.Document) error) error {
	return nil
}

func (s simStore) PutItem(ctx context.Context, item store.Item) error {
	local, stamped := region.ReachOf(ctx) == region.Local, stampedItem{item, time.Now()}
	_, err := call(ctx, s, "PutItem", item.Group, local, func(w *world) (any, error) {
		if local {
			w.stranded[s.node.name] = append(w.stranded[s.node.name], func() { w.put(stamped) })
		} else {
			w.put(stamped)
		}
		return nil, nil
	})
	return err
}

func (w *world) put(item stampedItem) {
	if w.items[item.Group] == nil {
		w.items[item.Group] = map[string]stampedItem{}
	}
	if !item.stamp.Before(w.items[item.Group][item.Key].stamp) {
		w.items[item.Group][item.Key] = item
	}
}

func (s simStore) AddItem(ctx context.Context, item store.Item) (store.Item, error) {
	return call(ctx, s, "AddItem", item.Group, false, func(w *world) (store.Item, error) {
		if _, held := w.items[item.Group][item.Key]; !held {
			w.put(stampedItem{Item: item})
		}
		return w.items[item.Group][item.Key].Item, nil
	})
}

func (s simStore) Items(ctx context.Context, group, before string, limit int) ([]store.Item, error) {
	return call(ctx, s, "Items", group, false, func(w *world) (items []store.Item, _ error) {
		w.gather(ctx)
		for _, key := range slices.Backward(slices.Sorted(maps.Keys(w.items[group]))) {
			if item := w.items[group][key]; (before == "" || key < before) && len(items) < limit && !item.Expired(time.Now()) {
				items = append(items, item.Item)
			}
		}
		return items, nil
	})
}

func (s simStore) DeleteItems(ctx context.Context, group string) error {
	_, err := call(ctx, s, "DeleteItems", group, false, func(w *world) (any, error) {
		delete(w.items, group)
		return nil, nil
	})
	return err
}

func (s simStore) ScanItems(context.Context, func(store.Item) error) error {
	return errors.ErrUnsupported
}

// groups lists those of the archive with a prefix.
func (w *world) groups(prefix string) (groups []string) {
	w.locked(func() {
		groups = slices.DeleteFunc(slices.Sorted(maps.Keys(w.items)), func(group string) bool { return !strings.HasPrefix(group, prefix) })
	})
	return groups
}

// all reads the feed to its end.
func (n *node) all(after Cursor) (events []Event) {
	n.w.t.Helper()
	for more := true; more; {
		page, err := n.feed.Read(context.Background(), after, 100, nil)
		n.w.must(err)
		events, after, more = append(events, page.Events...), page.Next, page.More
	}
	return events
}

// expect requires the titles of all events in the feed.
func (n *node) expect(titles ...string) {
	n.w.t.Helper()
	var got []string
	for _, e := range n.all(Cursor{}) {
		got = append(got, e.Data.Title)
	}
	if !slices.Equal(got, titles) {
		n.w.t.Fatalf("the feed at %s has %q, want %q", n.name, got, titles)
	}
}

func (n *node) generate(title string) store.Link {
	n.w.t.Helper()
	link, err := n.Generate(context.Background(), store.Link{Title: title})
	n.w.must(err)
	return link
}

// batch generates links as the API does.
func (n *node) batch(size int, title string) ([]store.Link, error) {
	var together Group
	var making sync.WaitGroup
	links, failures := make([]store.Link, size), make([]error, size)
	for i := range links {
		making.Go(func() {
			links[i], failures[i] = n.Generate(together.Join(context.Background()), store.Link{Title: title})
		})
	}
	making.Wait()
	return links, cmp.Or(cmp.Or(failures...), together.Wait(context.Background()))
}

// retitle writes nothing if the link has the title already, as a repeated PUT does.
func (n *node) retitle(key store.Key, title string) (store.Link, error) {
	return n.EditInBatch(context.Background(), key, func(link *store.Link) error {
		if link.Title == title {
			return core.ErrUnchanged
		}
		link.Title = title
		return nil
	})
}
