package webhooks

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"
)

// A watchedPace is looked at every millisecond of a fake clock.
type watchedPace struct {
	*pace
	working bool
}

func watchPace() *watchedPace {
	w := new(watchedPace)
	w.pace = newPace(func() bool { return w.working })
	return w
}

// spend returns for how much of the time deliveries were slowed.
func (w *watchedPace) spend(length time.Duration, working bool) (slowed time.Duration) {
	w.working = working
	for range length / time.Millisecond {
		if w.slowed() {
			slowed += time.Millisecond
		}
		time.Sleep(time.Millisecond)
	}
	return slowed
}

func TestDeliveriesStaySlowBetweenBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const batch, between = 40 * time.Millisecond, 30 * time.Millisecond
		w := watchPace()
		for range 10 {
			if slowed := w.spend(batch, true) + w.spend(between, false); slowed != batch+between {
				t.Fatalf("slowed for %v of %v", slowed, batch+between)
			}
		}
		w.spend(time.Minute, true)
		if slowed := w.spend(time.Minute, false); slowed > maxLull {
			t.Errorf("slowed for %v after the last batch", slowed)
		}
	})
}

func TestWritesSlowDeliveriesForAtMostTwiceTheirTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random, w := rand.New(rand.NewPCG(1, 2)), watchPace()
		var worked, slowed time.Duration
		for range 1000 {
			write, pause := time.Duration(1+random.IntN(10))*time.Millisecond, time.Duration(1+random.IntN(80))*time.Millisecond
			worked, slowed = worked+write, slowed+w.spend(write, true)+w.spend(pause, false)
			if slowed < worked || slowed > 2*worked {
				t.Fatalf("%v of writes slowed deliveries for %v", worked, slowed)
			}
		}
	})
}

func TestTimeWithNothingToSendDoesNotCountAsBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watchPace()
		w.spend(time.Millisecond, true)
		time.Sleep(time.Hour)
		w.spend(time.Millisecond, true)
		if slowed := w.spend(time.Second, false); slowed > 0 {
			t.Errorf("two short writes an hour apart slowed deliveries for %v afterwards", slowed)
		}
	})
}
