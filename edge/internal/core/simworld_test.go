package core

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cespare/xxhash/v2"

	"hopring/edge/internal/cluster/peer"
	"hopring/edge/internal/core/codes"
	"hopring/store"
)

// A world runs real nodes on a fake clock, over a store and a network whose every call has a fate.
type world struct {
	t    *testing.T
	seed uint64
	data *simData
	// wan is nil in a world of one region.
	wan *simWAN
	// chaos is the share of calls that go wrong, in thousandths.
	chaos     atomic.Int64
	nextBlock atomic.Uint64
	calls     sync.WaitGroup

	mu    sync.Mutex
	nodes map[string]*simNode
}

func simulate(t *testing.T, seed uint64, run func(w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, seed: seed, data: newSimData(), nodes: map[string]*simNode{}}
		defer func() {
			for _, n := range w.nodes {
				n.crash()
			}
			time.Sleep(time.Minute)
			w.calls.Wait()
		}()
		run(w)
	})
}

// dice depend on the seed, the time and the call, not on the order in which goroutines ask. That
// is what makes a seed repeat.
func (w *world) dice(who string) *rand.Rand {
	return rand.New(rand.NewPCG(w.seed, xxhash.Sum64String(who)^uint64(time.Now().UnixNano())))
}

func (w *world) node(name string) *simNode {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.nodes[name]
}

func (w *world) code(id uint64) string { return codes.NewPermutation(w.data.identity.Secret).Code(id) }

type simNode struct {
	*Core
	w        *world
	name     string
	handlers peer.Handlers
	up, dead atomic.Bool
	// handedOver is set once it has been sent a batch of links.
	handedOver atomic.Bool
	// reborn is set if it has taken another's place.
	reborn bool
	// disk is the last periodic save.
	disk []byte

	mu sync.Mutex
	// By operation. "store" stands for all of the store's, and a node's name for calls to it.
	once   map[string][]fate
	always map[string]fate
	made   map[string]int
}

// prepare makes a node that has not started. Blocks are claimed in order, from 0.
func (w *world) prepare(name string, skew time.Duration) *simNode {
	n := &simNode{w: w, name: name, once: map[string][]fate{}, always: map[string]fate{}, made: map[string]int{}}
	plain := simStore{simData: w.data, calls: &w.calls, fate: func(op, key string) fate { return n.fate(key, op, "store") }}
	s := store.Store(plain)
	if w.wan != nil {
		s = replicatedStore{plain, w.wan, regionOf(name)}
	}
	var err error
	n.Core, err = New(Config{Store: s, CacheSize: 1 << 20, InRing: true, Now: func() time.Time { return time.Now().Add(skew) }})
	if err != nil {
		panic(err)
	}
	n.handlers = n.Handlers()
	n.pickBlock = func() uint64 { return w.nextBlock.Add(1) - 1 }
	w.mu.Lock()
	defer w.mu.Unlock()
	n.reborn, w.nodes[name] = w.nodes[name] != nil, n
	return n
}

func (n *simNode) boot() *simNode {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	if err := n.Start(ctx); err != nil {
		n.w.t.Errorf("starting %s: %v", n.name, err)
	}
	n.up.Store(true)
	return n
}

// save gives what the node would write to its disk, or nil if it would not.
func (n *simNode) save() []byte {
	var file bytes.Buffer
	if _, err := n.SaveCache(context.Background(), &file, "sim"); err != nil {
		return nil
	}
	return file.Bytes()
}

func (n *simNode) load(file []byte, cleanExit bool) (standsAlone bool, err error) {
	_, standsAlone, err = n.LoadCache(io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))), cleanExit, "sim")
	return standsAlone, err
}

// bootWithoutStore leaves the node cut off from the store.
func (n *simNode) bootWithoutStore() *simNode {
	n.every("store", fate{dropped: true})
	n.StartWithoutStore()
	n.running.Go(func() { _ = n.AdmitStore() })
	n.up.Store(true)
	return n
}

func (w *world) start(name string) *simNode { return w.prepare(name, 0).boot() }

// crash leaves the node's calls in flight to land.
func (n *simNode) crash() {
	if !n.dead.Swap(true) {
		n.up.Store(false)
		n.Close()
	}
}

func (n *simNode) next(op string, fates ...fate) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.once[op] = append(n.once[op], fates...)
}

func (n *simNode) every(op string, f fate) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.always[op] = f
}

func (n *simNode) heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.always)
}

// callsDuring counts the calls that the node makes during work, by operation, apart from its syncs.
func (n *simNode) callsDuring(work func()) map[string]int {
	n.mu.Lock()
	clear(n.made)
	n.mu.Unlock()
	work()
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.made, "ReadJournal")
	return maps.Clone(n.made)
}

func (n *simNode) fate(key string, ops ...string) fate {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.made[ops[0]]++; n.dead.Load() {
		return fate{dropped: true}
	}
	for _, op := range ops {
		if queue := n.once[op]; len(queue) > 0 {
			n.once[op] = queue[1:]
			return queue[0]
		}
		if f, ok := n.always[op]; ok {
			return f
		}
	}
	dice := n.w.dice(n.name + ops[0] + key)
	upTo := func(limit time.Duration) time.Duration { return 1 + time.Duration(dice.Int64N(int64(limit))) }
	f := fate{before: upTo(2 * time.Millisecond), after: upTo(2 * time.Millisecond)}
	if dice.Int64N(1000) >= n.w.chaos.Load() {
		return f
	}
	switch dice.IntN(8) {
	case 0:
		f.dropped = true
	case 1, 2:
		f.lost, f.commit = true, upTo(3*time.Second)
	case 3:
		f.lost, f.before = true, upTo(8*time.Second)
	case 4:
		f.before = upTo(400 * time.Millisecond)
	case 5:
		f.after = upTo(1900 * time.Millisecond)
	default:
		f.after, f.skip = upTo(300*time.Millisecond), true
	}
	return f
}

// sees gives the node a view of the ring, which other nodes need not share.
func (n *simNode) sees(names ...string) { n.SetOwners(simView{n, names}) }

var simNames = []string{"a", "b", "c", "d"}

// ring names the nodes of its region.
func (n *simNode) ring() []string {
	if n.w.wan == nil {
		return simNames
	}
	return simRings[regionOf(n.name)]
}

// join gives the node the true view of its ring, and of the regions before its own.
func (n *simNode) join() *simNode {
	if n.sees(n.ring()...); n.regions != nil {
		n.follows([]int{0, 1}[:regionOf(n.name)]...)
	}
	return n
}

type simView struct {
	self  *simNode
	names []string
}

func (v simView) Owner(hash uint64) peer.Peer {
	if name := v.names[hash%uint64(len(v.names))]; name != v.self.name {
		return simPeer{v.self, name}
	}
	return nil
}

type simPeer struct {
	from *simNode
	to   string
}

func (p simPeer) Call(kind peer.Kind, request, reply []byte, timeout time.Duration) ([]byte, error) {
	w, key, request := p.from.w, string(request), bytes.Clone(request)
	if kind == peer.Offer {
		key = "" // its stamps hold nonces, which no seed repeats
	}
	f := p.from.fate(key, p.to)
	if w.wan != nil {
		f = w.wan.carry(f, regionOf(p.from.name), regionOf(p.to))
	}
	answer, failure := make(chan []byte, 1), peer.ErrSilent
	w.calls.Go(func() {
		time.Sleep(f.before)
		to, data := w.node(p.to), []byte(nil)
		if f.dropped || to == nil || !to.up.Load() {
			time.Sleep(300 * time.Millisecond)
		} else if data, failure = to.answer(kind, request); f.lost || to.dead.Load() {
			data, failure = nil, peer.ErrSilent
		}
		time.Sleep(f.after)
		answer <- data
	})
	select {
	case data := <-answer:
		if data != nil {
			return append(reply, data...), nil
		}
		return nil, failure
	case <-time.After(timeout):
		return nil, context.DeadlineExceeded
	}
}

func (n *simNode) answer(kind peer.Kind, request []byte) ([]byte, error) {
	handler := n.handlers[kind]
	if handler.Try != nil {
		if data, ok := handler.Try(request, []byte{}); ok {
			return data, nil
		}
	}
	data, err := handler.Serve(context.Background(), request, []byte{})
	if err != nil {
		return nil, errors.New(err.Error())
	}
	return data, nil
}

// visit gives a destination, or a status as text.
func (n *simNode) visit(code string) string {
	target, err := n.Lookup([]byte(code), nil, n.Now())
	if err != nil {
		return "503"
	}
	return [...]string{Absent: "404", Live: string(target.URL()), Gone: "410", Unsupported: "503"}[target.State(n.Now())]
}

func (n *simNode) expect(code, want string) {
	n.w.t.Helper()
	if got := n.visit(code); got != want {
		n.w.t.Errorf("%s answers %s for %s, want %s", n.name, got, code, want)
	}
}

// tryCreate and generate leave their link uncached, so that a test of a rule meets the whole lookup.
func (n *simNode) tryCreate(code, url string) error {
	_, err := n.ImportNamed(context.Background(), store.Link{Key: store.Key{Code: code}, LongURL: url})
	return err
}

func (n *simNode) tryEdit(code, url string) error {
	_, err := n.Edit(context.Background(), store.Key{Code: code}, func(link *store.Link) error {
		link.LongURL = url
		return nil
	})
	return err
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (n *simNode) create(code, url string) { n.w.t.Helper(); n.w.must(n.tryCreate(code, url)) }
func (n *simNode) edit(code, url string)   { n.w.t.Helper(); n.w.must(n.tryEdit(code, url)) }

func (n *simNode) generate(url string) string {
	n.w.t.Helper()
	link, err := n.writeIn(context.Background(), n.turns, func(ctx context.Context) (store.Link, error) { return n.put(ctx, store.Link{LongURL: url}) })
	n.w.must(err)
	return link.Code
}

// meanwhile starts work, and returns once that is waiting for something.
func (w *world) meanwhile(work func()) {
	w.calls.Go(work)
	synctest.Wait()
}

// together runs work many times at once.
func together(times int, work func(i int)) {
	var wg sync.WaitGroup
	for i := range times {
		wg.Go(func() { work(i) })
	}
	wg.Wait()
}
