package fair

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

func fixed(share float64, patience time.Duration) func(Client, int) Terms {
	return func(Client, int) Terms { return Terms{share, patience} }
}

func as(id string) context.Context { return As(context.Background(), Client{ID: id}) }

// flood keeps workers busy with work of one length until the deadline, and returns the time that they got.
func flood(q *Queue, id string, workers int, length, limit time.Duration) func() time.Duration {
	var mu sync.Mutex
	var got time.Duration
	var running sync.WaitGroup
	ctx, cancel := context.WithTimeout(as(id), limit)
	for range workers {
		running.Go(func() {
			for ctx.Err() == nil {
				if leave, err := q.Enter(ctx, 1); err == nil {
					time.Sleep(length)
					leave()
					mu.Lock()
					got += length
					mu.Unlock()
				}
			}
		})
	}
	return func() time.Duration {
		defer cancel()
		running.Wait()
		return got
	}
}

func TestClientsGetEqualTimeWhateverTheirNumbersAndSizes(t *testing.T) {
	for _, width := range []int{1, 8} {
		synctest.Test(t, func(t *testing.T) {
			q := New(width, fixed(8, 0))
			many, few := flood(q, "many", 200, 100*time.Millisecond, time.Minute), flood(q, "few", 9, 10*time.Millisecond, time.Minute)
			if a, b := many().Seconds(), few().Seconds(); a > 1.1*b || b > 1.1*a || a+b < 59*float64(width) {
				t.Errorf("with a width of %d they got %.1f s and %.1f s", width, a, b)
			}
		})
	}
}

func TestAShareBelowOneIsAPartOfTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New(1, fixed(0.25, 0))
		a, b := flood(q, "a", 1, 10*time.Millisecond, time.Minute), flood(q, "b", 50, 10*time.Millisecond, time.Minute)
		if a, b := a().Seconds(), b().Seconds(); min(a, b) < 14.9 || max(a, b) > 15.1 {
			t.Errorf("of a minute they got %.1f s and %.1f s", a, b)
		}
		time.Sleep(maxRest)
	})
}

func TestARefusalSaysWhoIsToBlame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New(3, fixed(2, time.Second))
		for _, step := range []struct {
			id   string
			want error
		}{{"a", nil}, {"a", nil}, {"a", ErrShare}, {"b", nil}, {"b", ErrFull}, {"c", ErrFull}} {
			if _, err := q.Enter(as(step.id), 1); !errors.Is(err, step.want) {
				t.Errorf("%s got %v, want %v", step.id, err, step.want)
			}
		}
		if got, want := q.Usage(), (Usage{Held: 3, OverShare: 1, Full: 2}); got != want {
			t.Errorf("the usage is %+v, want %+v", got, want)
		}
	})
}

func TestNoClientsCanTakeEveryPlaceInLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New(1, fixed(1, time.Minute))
		leave, _ := q.Enter(as("0"), 1)
		var running sync.WaitGroup
		defer running.Wait()
		for i := range maxWaiting + maxUserWaiting {
			running.Go(func() { _, _ = q.Enter(as(fmt.Sprint(i/(maxUserWaiting+10))), 1) })
			if i == maxUserWaiting+9 {
				if synctest.Wait(); q.Usage().Waiting != maxUserWaiting {
					t.Errorf("one client has %d in line", q.Usage().Waiting)
				}
			}
		}
		synctest.Wait()
		before := q.Usage().Waiting
		running.Go(func() { _, _ = q.Enter(as("newcomer"), 1) })
		if synctest.Wait(); before > maxWaiting+20 || q.Usage().Waiting != before+1 {
			t.Errorf("%d were in line, and with a newcomer %d", before, q.Usage().Waiting)
		}
		leave()
	})
}

func TestBoundsHoldAndNothingIsLeft(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		width, share := rapid.IntRange(3, 9).Draw(r, "width"), rapid.SampledFrom([]float64{0.5, 1, 3, 6}).Draw(r, "share")
		jobs := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, 59), 5, 5), 1, 60).Draw(r, "jobs")
		rapid.SyncTest(r, func(r *rapid.T) {
			q := New(width, fixed(share, 40*time.Millisecond))
			var mu sync.Mutex
			var running sync.WaitGroup
			held := map[string]int{}
			note := func(id string, cost int) {
				mu.Lock()
				defer mu.Unlock()
				held[id], held[""] = held[id]+cost, held[""]+cost
				if held[""] > width || cost > 0 && held[id] > cost && float64(held[id]) > share {
					r.Errorf("%v are held", held)
				}
			}
			for _, job := range jobs {
				running.Go(func() {
					id, cost := fmt.Sprint(job[0]%4), 1+job[1]%3
					time.Sleep(time.Duration(job[2]) * time.Millisecond)
					ctx, cancel := context.WithTimeout(as(id), time.Duration(job[3])*time.Millisecond)
					defer cancel()
					if leave, err := q.Enter(ctx, cost); err == nil {
						note(id, cost)
						time.Sleep(time.Duration(job[4]) * time.Millisecond)
						note(id, -cost)
						leave()
					}
				})
			}
			running.Wait()
			time.Sleep(maxRest)
			if u := q.Usage(); u.Held+u.Waiting+len(q.accounts) != 0 {
				r.Errorf("at the end there are %+v and %d accounts", u, len(q.accounts))
			}
		})
	})
}
