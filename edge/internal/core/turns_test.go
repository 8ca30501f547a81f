package core

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"hopring/internal/fair"
	"hopring/store"
)

// A crowdedStore serves so many reads at once, each in a millisecond, and the rest in order.
type crowdedStore struct {
	store.Store
	servers chan struct{}
}

func (s crowdedStore) Get(context.Context, store.Key) (store.Link, error) {
	s.servers <- struct{}{}
	time.Sleep(time.Millisecond)
	<-s.servers
	return store.Link{}, store.ErrNotFound
}

// crowd has a key read on 256 connections for ten seconds, beside so many visits a second. It returns
// the key's reads a second, and the visits' 99th percentile.
func crowd(t *testing.T, servers int, key fair.Client, visits int) (rate float64, p99 time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		c, err := New(Config{Store: crowdedStore{servers: make(chan struct{}, servers)}})
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		const quiet, length = 2 * time.Second, 10 * time.Second
		end := time.Now().Add(quiet + length)
		var reads atomic.Int64
		var running sync.WaitGroup
		for range 256 {
			running.Go(func() {
				for time.Sleep(quiet); time.Now().Before(end); {
					if _, err := c.Read(fair.As(t.Context(), key), store.Key{}); errors.Is(err, store.ErrNotFound) {
						reads.Add(1)
					}
				}
			})
		}
		took := []time.Duration{0}
		for visits > 0 && time.Now().Before(end) {
			began := time.Now()
			if _, err := c.readStore(c.reads, nil); err != nil {
				t.Error(err)
			}
			took = append(took, time.Since(began))
			time.Sleep(time.Second/time.Duration(visits) - time.Since(began))
		}
		running.Wait()
		time.Sleep(time.Second)
		slices.Sort(took)
		rate, p99 = float64(reads.Load())/length.Seconds(), took[len(took)*99/100]
	})
	return rate, p99
}

func TestAKeyGetsTheRoomThatVisitorsLeave(t *testing.T) {
	user, adminsBatch := fair.Client{ID: "ann"}, fair.Client{ID: "admin", Admin: true, Bulk: true}
	for _, c := range []struct {
		servers, visits int
		key             fair.Client
		leastRate       float64
		mostP99         time.Duration
	}{
		{2, 200, user, 900, 3 * time.Millisecond},
		{2, 200, adminsBatch, 900, 4 * time.Millisecond},
		// Visitors wait behind 32 of these, and no more.
		{2, 200, fair.Client{ID: "admin", Admin: true, Bulk: true, Urgent: true}, 1800, 18 * time.Millisecond},
		{2, 0, user, 1990, 0},
		{16, 200, user, 5000, 3 * time.Millisecond},
	} {
		if rate, p99 := crowd(t, c.servers, c.key, c.visits); rate < c.leastRate || p99 > c.mostP99 {
			t.Errorf("%+v: the key read %.0f a second, and visits' p99 was %v", c, rate, p99)
		}
	}
}

func TestAStoresOwnNoiseCostsNoRoom(t *testing.T) {
	for _, visits := range []int{1, 5, 20, 40, 100, 1000} {
		synctest.Test(t, func(t *testing.T) {
			r, dice, sizes := room{most: 128}, rand.New(rand.NewPCG(1, 2)), []float64{}
			for began := time.Now(); time.Since(began) < 5*time.Minute; time.Sleep(time.Second / time.Duration(visits)) {
				r.observe(time.Duration(2e6 * math.Exp(0.5*dice.NormFloat64())))
				sizes = append(sizes, r.get(true))
			}
			if slices.Sort(sizes); sizes[len(sizes)/2] < 64 {
				t.Errorf("at %d visits a second the median room is %.1f", visits, sizes[len(sizes)/2])
			}
		})
	}
}
