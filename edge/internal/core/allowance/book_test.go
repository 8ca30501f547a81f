package allowance

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"hopring/internal/retry"
	"hopring/store"
)

var key = []byte("link")

// A faultyStore takes time, loses calls and answers, and applies some writes long after they failed.
type faultyStore struct {
	mu       sync.Mutex
	random   *rand.Rand
	docs     map[string]store.Document
	failures float64
	down     atomic.Bool
	calls    atomic.Int64
	late     sync.WaitGroup
	// tellers are those to which a claim may go.
	tellers []*Teller
	refused atomic.Int64
}

func newStore(seed uint64, failures float64) *faultyStore {
	return &faultyStore{random: rand.New(rand.NewPCG(seed, 0)), docs: map[string]store.Document{}, failures: failures, tellers: make([]*Teller, 1)}
}

func (s *faultyStore) roll() float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.random.Float64()
}

func (s *faultyStore) travel() error {
	if time.Sleep(time.Duration(s.roll() * float64(5*time.Millisecond))); s.roll() < s.failures {
		return errors.New("timed out")
	}
	return nil
}

func (s *faultyStore) Get(_ context.Context, kind string) (store.Document, error) {
	if s.calls.Add(1); s.down.Load() {
		return store.Document{}, ErrUnreachable
	}
	err := s.travel()
	s.mu.Lock()
	doc := s.docs[kind]
	s.mu.Unlock()
	doc.Kind, doc.Name = kind, Name
	return doc, errors.Join(err, s.travel())
}

func (s *faultyStore) Swap(_ context.Context, prev, next store.Document) (store.Outcome, error) {
	if s.calls.Add(1); s.down.Load() {
		return store.Outcome{}, ErrUnreachable
	}
	if err := s.travel(); err != nil {
		s.late.Go(func() { time.Sleep(time.Duration(s.roll() * float64(50*time.Millisecond))); s.apply(prev, next) })
		return store.Outcome{}, err
	}
	outcome := s.apply(prev, next)
	return outcome, s.travel()
}

func (s *faultyStore) apply(prev, next store.Document) store.Outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := s.docs[next.Kind]
	if held.Version != prev.Version || held.Nonce != prev.Nonce {
		s.refused.Add(1)
		return store.Outcome{Nonce: held.Nonce, Version: held.Version}
	}
	s.docs[next.Kind] = next
	return store.Outcome{Applied: true, Nonce: next.Nonce, Version: next.Version}
}

func pace() (time.Duration, retry.Backoff) { return 5 * time.Second, retry.Rivals(0) }

func (s *faultyStore) Ready() error {
	if s.down.Load() {
		return ErrUnreachable
	}
	return nil
}

// Settle is the network. It picks any teller, loses receipts, and delivers some claims after their repeats.
func (s *faultyStore) Settle(ctx context.Context, claim Claim) (Receipt, error) {
	teller := s.tellers[int(s.roll()*float64(len(s.tellers)))]
	if err := s.travel(); err != nil {
		s.late.Go(func() {
			time.Sleep(time.Duration(s.roll() * float64(300*time.Millisecond)))
			_, _ = teller.Settle(context.Background(), claim)
		})
		return Receipt{}, err
	}
	receipt, err := teller.Settle(ctx, claim)
	return receipt, errors.Join(err, s.travel())
}

func (s *faultyStore) spent() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	spent, _ := Spent(s.docs[Kind(store.Key{Code: string(key)})])
	return spent
}

// A link to the store that can be cut stands for a node that dies.
type cuttable struct {
	*faultyStore
	cut *atomic.Bool
}

func (c cuttable) Ready() error {
	if c.cut.Load() {
		return ErrUnreachable
	}
	return nil
}

func inBubble(t *testing.T, s *faultyStore, nodes int, test func(t *testing.T, books []*Book)) {
	synctest.Test(t, func(t *testing.T) {
		for i := range s.tellers {
			s.tellers[i] = NewTeller(t.Context(), s, pace)
		}
		var books []*Book
		for range nodes {
			books = append(books, New(s, pace))
		}
		defer s.late.Wait()
		for _, b := range books {
			defer b.Close()
		}
		test(t, books)
	})
}

// visit has so many visitors come one after another, and counts those who get a click.
func visit(t *testing.T, b *Book, terms Terms, visitors int64) (granted int64) {
	for range visitors {
		answer, err := b.Ask(key, terms, true)
		if err != nil {
			t.Fatal(err)
		} else if answer == Open {
			granted++
		}
	}
	return granted
}

// stock is visit, and returns the clicks in hand once a claim that the last visitors began has landed.
// Until then there may be none, as the scheduler decides when that claim sets out.
func stock(t *testing.T, b *Book, terms Terms, visitors int64) (spare int64) {
	granted := visit(t, b, terms, visitors)
	time.Sleep(tick / 10)
	if spare = b.Spare(); granted != visitors || spare == 0 {
		t.Fatalf("%d visitors got %d clicks, and left %d in hand", visitors, granted, spare)
	}
	return spare
}

func TestRule26ALimitIsMetExactlyUnderFaults(t *testing.T) {
	seeds, err := strconv.Atoi(os.Getenv("HOPRING_SIM_SEEDS"))
	if err != nil {
		seeds = 60
	}
	for seed := range uint64(seeds) {
		s := newStore(seed, []float64{0, 0.05, 0.15}[seed%3])
		s.tellers = make([]*Teller, 1+seed%5%3)
		terms := Terms{Clicks: []int64{1, 20, 150, 3000}[seed%4], Version: 1}
		inBubble(t, s, 4, func(t *testing.T, books []*Book) {
			var granted, refusedAt atomic.Int64
			var crowd sync.WaitGroup
			refusedAt.Store(terms.Clicks)
			for i := range 40 {
				crowd.Go(func() {
					// The crowd at the last node leaves early, with clicks in that node's hands.
					for n := 0; i%4 != 3 || n < 15; n++ {
						switch answer, _ := books[i%4].Ask(key, terms, n%5 != 4); {
						case answer == Open && n%5 != 4:
							granted.Add(1)
						case answer == UsedUp:
							refusedAt.Store(min(refusedAt.Load(), s.spent()))
							return
						}
						time.Sleep(time.Millisecond)
					}
				})
			}
			crowd.Wait()
			if granted.Load() != terms.Clicks || refusedAt.Load() != terms.Clicks {
				t.Errorf("seed %d: %d clicks of %d were given out, and a visitor was refused at %d", seed, granted.Load(), terms.Clicks, refusedAt.Load())
			}
		})
	}
}

func TestRule26ClicksFromAHigherLimitAreNotHandedOut(t *testing.T) {
	s := newStore(1, 0)
	inBubble(t, s, 1, func(t *testing.T, books []*Book) {
		if spare := stock(t, books[0], Terms{100_000, 1}, 500); spare < 50 {
			t.Fatalf("only %d clicks are in hand", spare)
		}
		if got := visit(t, books[0], Terms{510, 2}, 100); got != 10 {
			t.Errorf("a limit that was lowered to leave 10 gave %d", got)
		}
		if got := visit(t, books[0], Terms{100_000, 1}, 5); got != 0 {
			t.Errorf("a stale copy of the link gave %d", got)
		}
		if got := visit(t, books[0], Terms{515, 3}, 100); got != 5 {
			t.Errorf("a limit that was raised by 5 gave %d", got)
		}
	})
}

func TestRule27TheLastVisitorsWaitForAnotherNodesSpareClicks(t *testing.T) {
	terms := Terms{5000, 1}
	inBubble(t, newStore(1, 0), 2, func(t *testing.T, books []*Book) {
		const first = 200
		stock(t, books[0], terms, first)
		// Without pauses, the second node reaches the end before the first has been idle for long.
		var second atomic.Int64
		var crowd sync.WaitGroup
		for range 100 {
			crowd.Go(func() { second.Add(visit(t, books[1], terms, 48)) })
		}
		if crowd.Wait(); first+second.Load() != terms.Clicks {
			t.Errorf("%d visitors got %d clicks", terms.Clicks, first+second.Load())
		}
	})
}

func TestRule27SpareClicksGoBack(t *testing.T) {
	for name, end := range map[string]func(*Book){"idle": func(*Book) { time.Sleep(4 * tick) }, "closed": (*Book).Close} {
		s := newStore(1, 0)
		inBubble(t, s, 1, func(t *testing.T, books []*Book) {
			stock(t, books[0], Terms{1_000_000, 1}, 1000)
			before := s.spent()
			if end(books[0]); before <= 1000 || s.spent() != 1000 {
				t.Errorf("%s: the count was %d, and is %d after 1,000 visits", name, before, s.spent())
			}
		})
	}
}

func TestADeadNodeLosesAtMostAHundredthAndIsWaitedForOnce(t *testing.T) {
	s, terms := newStore(1, 0), Terms{5000, 1}
	inBubble(t, s, 2, func(t *testing.T, books []*Book) {
		dying := cuttable{s, new(atomic.Bool)}
		dead := New(dying, pace)
		defer dead.Close()
		lost := stock(t, dead, terms, 2000)
		dying.cut.Store(true)
		if granted := 2000 + visit(t, books[0], terms, 4000); granted != terms.Clicks-lost || lost > terms.Clicks/100 {
			t.Errorf("%d clicks of %d were given out, and the dead node had %d", granted, terms.Clicks, lost)
		}
		began := time.Now()
		if visit(t, books[1], terms, 1) != 0 || time.Since(began) > holderPoll {
			t.Errorf("another node took %v to refuse", time.Since(began))
		}
	})
}

func TestAViralLinkCostsFewWrites(t *testing.T) {
	s := newStore(1, 0)
	inBubble(t, s, 1, func(t *testing.T, books []*Book) {
		terms := Terms{1_000_000, 1}
		for range 1000 {
			visit(t, books[0], terms, 100)
			time.Sleep(5 * time.Millisecond)
		}
		if claims := s.tellers[0].Writes(); claims > 50 {
			t.Errorf("100,000 clicks took %d writes", claims)
		}
		if allocations := testing.AllocsPerRun(100, func() { books[0].Try(key, terms, true) }); allocations != 0 {
			t.Errorf("a click in hand takes %v allocations", allocations)
		}
	})
}

func TestAHundredNodesShareTheirWrites(t *testing.T) {
	s, terms := newStore(1, 0), Terms{20_000, 1}
	inBubble(t, s, 100, func(t *testing.T, books []*Book) {
		var crowd sync.WaitGroup
		var granted atomic.Int64
		for _, b := range books {
			crowd.Go(func() { granted.Add(visit(t, b, terms, 100)) })
		}
		if crowd.Wait(); granted.Load() != 10_000 || s.refused.Load() > 0 || s.tellers[0].Writes() > 100 {
			t.Errorf("10,000 visitors got %d clicks in %d writes, of which %d met a rival", granted.Load(), s.tellers[0].Writes(), s.refused.Load())
		}
	})
}

func TestRule26ACopyOfAClaimTakesNoEffect(t *testing.T) {
	c := counter{Spent: 10, Writers: []writer{{Node: 1, Number: 1, Granted: 10, Holds: true}}}
	refused := Claim{Node: 2, Number: 1, Limit: 10, Need: 1}
	giveBack := Claim{Node: 1, Number: 2, Limit: 10, Return: 4}
	repeat := refused
	repeat.Again = true
	for _, claim := range []Claim{repeat, giveBack, giveBack, refused} {
		c.apply(claim)
	}
	// Not even once its node has been forgotten.
	for node := range store.Nonce(maxWriters) {
		c.apply(Claim{Node: 10 + node, Number: 1, Need: 1, Again: true})
	}
	if c.apply(giveBack); c.Spent != 6 || len(c.Writers) != maxWriters {
		t.Errorf("%d are spent, and there are %d writers", c.Spent, len(c.Writers))
	}
}

func TestWithoutTheStoreOnlyClicksInHandAreGiven(t *testing.T) {
	s, terms := newStore(1, 0), Terms{10_000, 1}
	inBubble(t, s, 1, func(t *testing.T, books []*Book) {
		stock(t, books[0], terms, 500)
		s.down.Store(true)
		time.Sleep(time.Hour)
		spare := books[0].Spare()
		if got := visit(t, books[0], terms, spare); spare == 0 || got != spare {
			t.Fatalf("%d of %d clicks in hand were given", got, spare)
		}
		if answer, err := books[0].Ask(key, terms, true); !errors.Is(err, ErrUnreachable) {
			t.Errorf("with none in hand: %v, %v", answer, err)
		}
	})
}

func TestLookingSpendsNothingAndAnIdleBookForgets(t *testing.T) {
	s, terms := newStore(1, 0), Terms{1, 1}
	inBubble(t, s, 1, func(t *testing.T, books []*Book) {
		b := books[0]
		for _, want := range []Answer{Open, UsedUp} {
			for range 100 {
				if answer, err := b.Ask(key, terms, false); answer != want {
					t.Fatalf("a look got %v, %v; want %v", answer, err, want)
				}
			}
			visit(t, b, terms, 100)
		}
		if s.spent() != 1 || s.calls.Load() > 4 {
			t.Errorf("the count is %d after %d calls", s.spent(), s.calls.Load())
		}
		time.Sleep((idleTicks + 2) * tick)
		b.mu.Lock()
		defer b.mu.Unlock()
		if len(b.accounts) > 0 || b.ticking {
			t.Errorf("%d accounts are left, and ticking is %v", len(b.accounts), b.ticking)
		}
	})
}

func TestAFloodOfLinksCannotFillTheBook(t *testing.T) {
	b := New(newStore(1, 0), pace)
	defer b.Close()
	b.mu.Lock()
	defer b.mu.Unlock()
	for i := range maxAccounts + 100 {
		if _, err := b.open(fmt.Append(nil, i)); err != nil || len(b.accounts) > maxAccounts {
			t.Fatalf("link %d: %v, with %d accounts", i, err, len(b.accounts))
		}
	}
}
