package core

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	"hopring/edge/internal/core/codes"
	"hopring/internal/testkit/testenv"
	"hopring/store"
)

// TestSimulation checks P1 to P4 while clients race, calls go wrong, and nodes restart, lose the store
// and disagree about the ring. HOPRING_SIM_SEEDS runs more seeds, and HOPRING_SIM_FIRST others.
func TestSimulation(t *testing.T) { simulateSeeds(t, 30, runSimulation) }

func simulateSeeds(t *testing.T, usual int, run func(w *world)) {
	first := testenv.Size(t, "HOPRING_SIM_FIRST", 1)
	for seed := first; seed < first+testenv.Size(t, "HOPRING_SIM_SEEDS", usual); seed++ {
		if !t.Run(fmt.Sprint(seed), func(t *testing.T) { simulate(t, uint64(seed), run) }) {
			// A seed fixes every fate, but not the order of goroutines that wake at one instant.
			t.Fatalf("seed %d failed: repeat it with HOPRING_SIM_FIRST=%[1]d HOPRING_SIM_SEEDS=1 and -count=20", seed)
		}
	}
}

func runSimulation(w *world) {
	h := race(w, simNames, 20*time.Second, disturb)
	h.calm()
	h.checkStore()
	h.checkCalmThenOutage()
}

// race starts nodes, and lets clients and faults loose on them.
func race(w *world, names []string, duration time.Duration, disturb func(*world, *rand.Rand, *simNode)) *history {
	h := &history{w: w, names: names, told: map[string][]telling{}, given: map[string]bool{}}
	for _, name := range names {
		w.start(name).join()
	}
	w.chaos.Store(w.dice("chaos").Int64N(120))
	end := time.Now().Add(duration)
	together(14, func(i int) {
		dice := rand.New(rand.NewPCG(w.seed, uint64(i)))
		for step := 0; time.Now().Before(end); step++ {
			time.Sleep(time.Duration(dice.Int64N(int64(40 * time.Millisecond))))
			switch n := w.node(names[dice.IntN(len(names))]); {
			case i == 0:
				time.Sleep(400 * time.Millisecond)
				disturb(w, dice, n)
			case !n.up.Load():
			case i <= 6:
				h.write(dice, n, fmt.Sprintf("[%d.%d]", i, step))
			case i == 13:
				time.Sleep(400 * time.Millisecond) // or its reads would mend all that the others are to meet
				h.inspect(n, h.pick(dice))
			default:
				h.read(n, h.pick(dice))
			}
		}
	})
	return h
}

// calm ends the nodes' faults, and lets late writes land.
func (h *history) calm() {
	h.w.chaos.Store(0)
	time.Sleep(3*time.Second + 8*h.w.roundTrip()) // for a node that is about to start without the store, after a checkpoint
	for _, name := range h.names {
		h.w.node(name).heal()
		h.w.node(name).join()
	}
	time.Sleep(20 * time.Second)
}

func disturb(w *world, dice *rand.Rand, n *simNode) {
	other := w.node(n.ring()[dice.IntN(len(n.ring()))])
	if !n.up.Load() || !other.up.Load() {
		return
	}
	if file := other.save(); file != nil && dice.IntN(2) == 0 {
		other.disk = file
	}
	switch dice.IntN(12) {
	case 0, 10, 11:
		restart(w, dice, n, other)
	case 1:
		n.every("store", fate{dropped: true, refused: dice.IntN(2) == 0})
	case 2:
		n.every(other.name, fate{dropped: true})
	case 3, 4:
		view := slices.Clone(n.ring())
		dice.Shuffle(len(view), func(i, j int) { view[i], view[j] = view[j], view[i] })
		n.sees(view[:1+dice.IntN(len(view))]...)
	case 5:
		batch, _ := n.Hottest(func(uint64) bool { return true }).Next(nil, 1<<20)
		delay := time.Duration(dice.Int64N(int64(3 * time.Second)))
		w.calls.Go(func() {
			time.Sleep(delay)
			other.handedOver.Store(true)
			if _, err := other.Import(batch); err != nil {
				w.t.Error(err)
			}
		})
	case 6:
		n.Evict(func(uint64) bool { return true })
	default:
		n.heal()
		other.heal()
	}
}

// restart brings a node back after a crash or a clean exit, with what its disk has, and perhaps without the store.
// Meanwhile the other may save a checkpoint, so that the replay passes over edits that the file lacks.
func restart(w *world, dice *rand.Rand, n, other *simNode) {
	file, cleanExit := n.disk, false
	if last := n.save(); last != nil && dice.IntN(2) == 0 {
		file, cleanExit = last, true
	}
	n.crash()
	skew := time.Until(n.Now())
	if dice.IntN(2) == 0 {
		skew = time.Duration(dice.IntN(240)-120) * time.Minute
	}
	reborn, downtime := w.prepare(n.name, skew), time.Duration(dice.Int64N(int64(time.Second)))
	reborn.disk = file
	checkpoints := dice.IntN(2) == 0
	w.calls.Go(func() {
		if time.Sleep(downtime); checkpoints {
			ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond+4*w.roundTrip())
			_ = other.SaveCheckpoint(ctx)
			cancel()
		}
		// Among regions, a node often has its own replicas, and no others.
		if standsAlone, err := reborn.load(file, cleanExit); standsAlone && (w.wan == nil || w.dice(n.name).IntN(3) == 0) {
			reborn.bootWithoutStore().join()
		} else if reborn.boot().join(); err != nil && file != nil {
			w.t.Error(err)
		}
	})
}

// history is what clients have been told.
type history struct {
	w     *world
	names []string

	mu    sync.Mutex
	told  map[string][]telling
	codes []string // the keys of told, in order
	given map[string]bool
	// next is the code that some generator will make next.
	next  string
	reads int
}

type telling struct {
	link store.Link
	at   time.Time
}

func (h *history) tell(link store.Link, created bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if created && h.given[link.Code] {
		h.w.t.Errorf("P2: %s was given out twice", link.Code)
	}
	if h.given[link.Code] = h.given[link.Code] || created; h.told[link.Code] == nil {
		h.codes = append(h.codes, link.Code)
	}
	h.told[link.Code] = append(h.told[link.Code], telling{link, time.Now()})
}

// pick favours the codes where races are: the newest, and those about to be made.
func (h *history) pick(dice *rand.Rand) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch roll := dice.IntN(10); {
	case roll == 0 || len(h.codes) == 0:
		return contestedAlias(dice)
	case roll == 1 && h.next != "":
		return h.next
	case roll < 6:
		return h.codes[max(0, len(h.codes)-1-dice.IntN(3))]
	}
	return h.codes[dice.IntN(min(len(h.codes), 6))]
}

func contestedAlias(dice *rand.Rand) string {
	return fmt.Sprint("alias-", time.Now().Unix()%1000, "-", dice.IntN(3))
}

var errRefused = errors.New("refused")

func (h *history) write(dice *rand.Rand, n *simNode, mark string) {
	ctx, link := context.Background(), store.Link{LongURL: mark}
	switch roll := dice.IntN(10); {
	case roll < 2:
		if link, err := n.Generate(ctx, link); err == nil {
			h.tell(link, true)
			h.foresee(link.Code)
		}
	case roll < 5:
		if link.Code = contestedAlias(dice); roll == 2 {
			// In a generator's block, or in one that it will soon want.
			link.Code = h.w.code((h.w.nextBlock.Load()+dice.Uint64N(40)-24)*codes.BlockSize + dice.Uint64N(12))
		}
		made, err := []func(context.Context, store.Link) (store.Link, error){n.CreateNamed, n.ImportNamed}[dice.IntN(2)](ctx, link)
		if taken, ok := errors.AsType[*TakenError](err); ok {
			if h.tell(taken.Link, false); taken.Link.LongURL == mark {
				h.w.t.Errorf("the create of %s was refused because of its own row", link.Code)
			}
		} else if err == nil {
			h.tell(made, true)
		}
	default:
		refuse, remove := dice.IntN(8) == 0, dice.IntN(60) == 0
		code := h.pick(dice)
		existed := h.latest(code, time.Now()) > 0
		edited, err := n.Edit(ctx, store.Key{Code: code}, func(l *store.Link) error {
			if link = *l; refuse || l.Deleted {
				return errRefused
			}
			l.LongURL, l.Title, l.Deleted = mark, mark, remove
			return nil
		})
		if errors.Is(err, errRefused) {
			h.tell(link, false)
		} else if err == nil {
			h.tell(edited, false)
		} else if existed && errors.Is(err, store.ErrNotFound) {
			h.w.t.Errorf("P1: an edit at %s did not find %s", n.name, code)
		}
	}
}

// latest is the highest version of a link that was told before a time, or 0.
func (h *history) latest(code string, before time.Time) (version int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, told := range h.told[code] {
		if told.at.Before(before) {
			version = max(version, told.link.Version)
		}
	}
	return version
}

// inspect is a read for the API, which owes all that was acknowledged before it.
func (h *history) inspect(n *simNode, code string) (answered bool) {
	least := h.latest(code, time.Now())
	link, err := n.Read(context.Background(), store.Key{Code: code})
	answered = err == nil || errors.Is(err, store.ErrNotFound)
	if answered && link.Version < least {
		h.w.t.Errorf("the API of %s showed version %d of %s after %d", n.name, link.Version, code, least)
	}
	return answered
}

func (h *history) foresee(code string) {
	block, _ := codes.NewPermutation(h.w.data.identity.Secret).Block([]byte(code))
	id := block * codes.BlockSize
	for h.w.code(id) != code {
		id++
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.next = h.w.code(id + 1)
}

// read holds a node to more than P3: it must show whatever was acknowledged before its last
// completed sync began. Rule 6's exceptions are for a node that reports more lag than P3 allows, and so
// is rule 22's, which can go back behind a sync only at a node that has forgotten it.
func (h *history) read(n *simNode, code string) (answered bool) {
	synced, exists, least := time.Now().Add(-n.Lag()), false, uint64(0)
	h.mu.Lock()
	for _, told := range h.told[code] {
		if exists = true; told.at.Before(synced) {
			least = max(least, uint64(told.link.Version))
		}
	}
	h.reads++
	h.mu.Unlock()

	lagging, handed, copies := !n.Current(), n.holdsUncheckedHandOver(), n.ownCopies()
	target, source, err := n.lookup(xxhash.Sum64String(code), []byte(code), nil, n.Now())
	if lagging && (handed || source == FromPeer && n.syncs.Failing() || source == FromStore && n.reborn && n.ownCopies() > copies) {
		least = 0
	}
	switch {
	case err != nil || n.dead.Load():
		return false
	case exists && target.absent():
		h.w.t.Errorf("P1: %s answered 404 for %s", n.name, code)
	case target.version() < least:
		h.w.t.Errorf("P3: %s served version %d of %s after %d", n.name, target.version(), code, least)
	case !target.absent() && string(target.URL()) != h.stored(code, int64(target.version())).LongURL:
		h.w.t.Errorf("%s sent %s to %s, which it never led to", n.name, code, target.URL())
	}
	return true
}

func (n *simNode) ownCopies() int64 {
	if n.regions == nil {
		return 0
	}
	return n.regions.unconfirmed.Load()
}

func (n *simNode) holdsUncheckedHandOver() bool {
	n.view.RLock()
	defer n.view.RUnlock()
	return n.view.unchecked != nil && n.handedOver.Load()
}

func (h *history) stored(code string, version int64) store.Link {
	h.w.data.Lock()
	defer h.w.data.Unlock()
	if row := h.w.data.links[store.Key{Code: code}]; row != nil && int(version) <= len(row.versions) {
		return row.versions[version-1]
	}
	return store.Link{}
}

func (h *history) checkStore() {
	t := h.w.t
	if len(h.codes) < 5 || h.reads < 100 {
		t.Errorf("only %d links and %d reads: the run proves nothing", len(h.codes), h.reads)
	}
	if len(h.w.data.overwritten) > 0 {
		t.Errorf("P2: generators wrote over %v", h.w.data.overwritten)
	}
	for code, tellings := range h.told {
		for _, told := range tellings {
			if got := h.stored(code, told.link.Version); got.LongURL != told.link.LongURL || got.Title != told.link.Title {
				t.Errorf("version %d of %s was acknowledged as %q, and is %q", told.link.Version, code, told.link.LongURL, got.LongURL)
			}
		}
		edits := ""
		for _, version := range h.w.data.links[store.Key{Code: code}].versions[1:] {
			if strings.Contains(edits, version.Title) {
				t.Errorf("edit %s of %s was applied twice", version.Title, code)
			}
			edits += version.Title
		}
	}
}

func (h *history) checkCalmThenOutage() {
	for _, code := range h.codes {
		if !h.read(h.w.node("a"), code) {
			h.w.t.Errorf("%s is unavailable although all is well", code)
		}
	}
	for _, name := range simNames {
		if n := h.w.node(name); n.Lag() >= maxLag {
			h.w.t.Errorf("P3: %s lags by %s although all is well", name, n.Lag())
		}
	}
	// A link that only a's near cache holds is not yet cached in the ring.
	for _, code := range h.codes {
		together(len(simNames), func(i int) { h.read(h.w.node(simNames[i]), code) })
	}
	for _, name := range simNames {
		h.w.node(name).every("store", fate{dropped: true})
	}
	time.Sleep(3 * time.Second)
	together(len(simNames), func(i int) {
		n := h.w.node(simNames[i])
		for _, code := range h.codes {
			if !h.read(n, code) {
				h.w.t.Errorf("P4: %s lost %s in an outage", n.name, code)
			}
		}
		n.expect("never-made", "503")
	})
}
