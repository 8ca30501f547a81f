package password

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/bcrypt"

	"hopring/internal/fair"
)

func quickHash(t *testing.T, password string) string {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	if err != nil {
		t.Fatal(err)
	}
	return string(hash)
}

// budget allows so many attempts that are not free.
func budget(n int64) (Attempts, *atomic.Int64) {
	left := new(atomic.Int64)
	left.Store(n)
	return func(free bool) bool { return free && left.Load() > 0 || !free && left.Add(-1) >= 0 }, left
}

func TestAHashIsSlowSaltedAndAccepted(t *testing.T) {
	h := New()
	hash, err := h.Hash(t.Context(), "café")
	if c, _ := bcrypt.Cost([]byte(hash)); err != nil || c != cost {
		t.Fatalf("%q, %v", hash, err)
	}
	if _, err := CheckHash(hash); err != nil {
		t.Error(err)
	}
	for _, bad := range []string{"plain", strings.Replace(hash, "$10$", "$13$", 1), hash + "x", hash[:59] + "\n"} {
		if _, err := CheckHash(bad); err == nil {
			t.Errorf("%q passes for a hash", bad)
		}
	}
}

func TestAHashThatOutlastsItsRequestIsNotUsed(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	h := New()
	// Reading the salt is the first step of a hash, so the request ends in the middle of one.
	source := rand.Reader
	rand.Reader = readerFunc(func(p []byte) (int, error) { cancel(); return source.Read(p) })
	defer func() { rand.Reader = source }()
	if hash, err := h.Hash(ctx, "late"); hash != "" || !errors.Is(err, ErrBusy) {
		t.Errorf("%q, %v", hash, err)
	}
}

type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(p []byte) (int, error) { return read(p) }

func TestOnlyTheWholePasswordOpens(t *testing.T) {
	long := strings.Repeat("é", MaxBytes/2)
	h, hash := New(), quickHash(t, long)
	attempts, _ := budget(100)
	// The second round is answered from memory.
	for range 2 {
		for _, c := range []struct {
			guess string
			want  bool
		}{{"", false}, {long[2:], false}, {long + "x", false}, {long + "\x00", false}, {strings.Repeat("e\u0301", MaxBytes/2), true}, {long, true}} {
			if got, err := h.Check(t.Context(), hash, c.guess, attempts); got != c.want || err != nil {
				t.Errorf("%q: got %v, %v", c.guess, got, err)
			}
		}
	}
	if got, _ := h.Check(t.Context(), quickHash(t, "another"), long, attempts); got {
		t.Error("one link's password opens another")
	}
}

func TestACrowdWithThePasswordCostsOneAttempt(t *testing.T) {
	h, hash := New(), quickHash(t, "right")
	attempts, left := budget(3)
	var crowd sync.WaitGroup
	for range 200 {
		crowd.Go(func() {
			if ok, err := h.Check(t.Context(), hash, "right", attempts); !ok {
				t.Errorf("refused: %v", err)
			}
		})
	}
	if crowd.Wait(); left.Load() != 2 {
		t.Fatalf("%d of 3 attempts are left", left.Load())
	}
	for i, guess := range []string{"wrong", "wrong", "wrong", "right"} {
		if ok, err := h.Check(t.Context(), hash, guess, attempts); ok || errors.Is(err, ErrLimited) != (i >= 2) {
			t.Errorf("guess %d got %v, %v", i, ok, err)
		}
	}
}

// On a fake clock, a hash is a sleep.
func TestHashingHasItsShareAndAFloodLeavesRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const took, cores = 60 * time.Millisecond, 2
		h, began := newHasher(cores), time.Now()
		hash := func(client string) error {
			return h.inTurn(fair.As(t.Context(), fair.Client{ID: client}), func() { time.Sleep(took) })
		}
		var done atomic.Int64
		var flood sync.WaitGroup
		for range 300 {
			flood.Go(func() {
				if hash("flood") == nil {
					done.Add(1)
				}
			})
		}
		time.Sleep(time.Second)
		if asked := time.Now(); hash("visitor") != nil || time.Since(asked) > 5*took {
			t.Errorf("a visitor waited %v behind a flood", time.Since(asked))
		}
		flood.Wait()
		if share := float64(time.Duration(done.Load())*took) / float64(cores*time.Since(began)); share > 1.0/cpuPart || share < 0.2 || done.Load() == 300 {
			t.Errorf("%d hashes took %.2f of the cores", done.Load(), share)
		}
		time.Sleep(time.Second)
	})
}
