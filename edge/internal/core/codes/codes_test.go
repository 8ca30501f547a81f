package codes

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

func TestACodeLeadsBackToItsBlock(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := NewPermutation([32]byte(rapid.SliceOfN(rapid.Byte(), 32, 32).Draw(t, "secret")))
		id := rapid.Uint64Range(0, wide*narrow-1).Draw(t, "id")
		block, ok := p.Block([]byte(p.Code(id)))
		if block != id/BlockSize || ok != (id < Blocks*BlockSize) || p.Code(id) == p.Code(id^1) {
			t.Fatalf("%s is in block %d (%v)", p.Code(id), block, ok)
		}
	})
}

func TestOtherShapesHaveNoBlock(t *testing.T) {
	p := NewPermutation([32]byte{})
	for _, code := range []string{"", "abcdef", "abcdefgh", "abc-def", "ab茶cd", p.Code(Blocks * BlockSize)} {
		if _, ok := p.Block([]byte(code)); ok {
			t.Errorf("%q has a block", code)
		}
	}
}

// A change here would make every stored link answer 404.
func TestThePermutationNeverChanges(t *testing.T) {
	p := NewPermutation([32]byte{1, 2, 3})
	if got := []string{p.Code(0), p.Code(1), p.Code(Blocks*BlockSize - 1)}; !slices.Equal(got, strings.Fields("3FWv7Wl jlyqL6f Y52cuwe")) {
		t.Errorf("got %v", got)
	}
}

func TestThePoolGivesEachCodeOnceAndGrowsWhenBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var next atomic.Uint64
		var down atomic.Bool
		failure := errors.New("no quorum")
		pool := NewPool(Small, func(_ context.Context, n int) (blocks []uint64, _ error) {
			if time.Sleep(time.Millisecond); down.Load() {
				return nil, failure
			}
			for range n {
				blocks = append(blocks, next.Add(1))
			}
			return blocks, nil
		})
		pool.Reset(NewPermutation([32]byte{}))
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		var wg sync.WaitGroup
		wg.Go(func() { pool.Run(ctx) })
		defer wg.Wait()

		seen := map[string]bool{}
		for {
			code, err := pool.Take(ctx)
			if err != nil {
				if !errors.Is(err, failure) {
					t.Errorf("got %v, which hides the cause", err)
				}
				break
			}
			if seen[code] || strings.ToLower(code) == code && !strings.ContainsAny(code, "0123456789") {
				t.Fatalf("gave out %s", code)
			}
			if seen[code] = true; len(seen) == 20*BlockSize {
				if time.Sleep(time.Second); pool.Ready() < 20+Small.least {
					t.Errorf("%d blocks are ready after 20 were used", pool.Ready())
				}
				down.Store(true)
			}
		}
	})
}
