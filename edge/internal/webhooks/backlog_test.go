package webhooks

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"hopring/edge/internal/events"
	"hopring/internal/wire"
)

// A run drives a backlog as a worker does, on a clock of its own.
type run struct {
	backlog
	now       time.Time
	feed      []time.Time
	delivered map[string]int
	dropped   int
	attempts  int
}

func placeOf(event int) (c events.Cursor) {
	if err := c.UnmarshalText(fmt.Appendf(nil, "%016x%x", 1, event+1)); err != nil {
		panic(err)
	}
	return c
}

func eventAt(c events.Cursor) int {
	next, _ := strconv.ParseInt(c.String()[16:], 16, 0)
	return int(next) - 1
}

func newRun(length int) *run {
	r := &run{now: time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC), delivered: map[string]int{}}
	r.Cursor, r.feed = placeOf(0), slices.Repeat([]time.Time{r.now}, length)
	return r
}

// fly launches all that may go now.
func (r *run) fly() (flying []*pending) {
	for r.dropped += r.dropOld(r.now); ; {
		var fresh *pending
		at := eventAt(r.Cursor)
		if at < len(r.feed) {
			fresh = &pending{ID: strconv.Itoa(at), At: r.feed[at]}
		}
		if fresh != nil && r.tooOld(fresh, r.now) {
			r.Cursor, r.dropped = placeOf(at+1), r.dropped+1
			continue
		}
		p := r.choose(fresh, r.now)
		if p == nil {
			return flying
		}
		if p == fresh {
			r.Cursor = placeOf(at + 1)
		}
		r.launch(p, r.now)
		flying, r.attempts = append(flying, p), r.attempts+1
	}
}

func (r *run) answer(p *pending, takes bool) {
	if takes {
		r.delivered[p.ID]++
		r.succeed(p)
	} else {
		r.fail(p, 0, r.now)
	}
}

func (r *run) pass(d time.Duration, takes func(id string) bool) {
	for end := r.now.Add(d); r.now.Before(end); {
		flying := r.fly()
		if len(flying) == 0 {
			r.now = r.nextChange(r.now, end)
			continue
		}
		r.now = r.now.Add(time.Millisecond)
		for _, p := range flying {
			r.answer(p, takes(p.ID))
		}
	}
}

func all(string) bool  { return true }
func none(string) bool { return false }

func TestNoEventIsLostThroughFailuresAndCrashes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := newRun(rapid.IntRange(1, 2*maxPending).Draw(t, "events"))
		var flying []*pending
		saved, _ := json.Marshal(r.backlog)
		t.Repeat(map[string]func(*rapid.T){
			"send": func(*rapid.T) { flying = append(flying, r.fly()...) },
			"answer": func(t *rapid.T) {
				n := rapid.IntRange(0, len(flying)).Draw(t, "answers")
				for _, p := range flying[:n] {
					r.answer(p, rapid.Bool().Draw(t, "takes"))
				}
				flying = flying[n:]
			},
			"wait": func(t *rapid.T) {
				r.now = r.now.Add(time.Duration(rapid.IntRange(0, 60).Draw(t, "seconds")) * time.Second)
			},
			"save": func(*rapid.T) { saved, _ = json.Marshal(r.backlog) },
			"crash": func(t *rapid.T) {
				if r.backlog, flying = (backlog{}), nil; json.Unmarshal(saved, &r.backlog) != nil {
					t.Fatalf("cannot read %s", saved)
				}
			},
			"": func(t *rapid.T) {
				if len(flying) > maxWindow || len(r.Pending) > maxPending {
					t.Fatalf("%d in flight, %d pending", len(flying), len(r.Pending))
				}
			},
		})
		for _, p := range flying {
			r.answer(p, false)
		}
		if r.pass(2*maxRetryPause, all); len(r.delivered) != len(r.feed) || len(r.Pending) > 0 {
			t.Fatalf("%d of %d were delivered, and %d are pending", len(r.delivered), len(r.feed), len(r.Pending))
		}
	})
}

func TestARefusedEventHoldsUpNoOtherAndIsDroppedInTheEnd(t *testing.T) {
	r := newRun(1000)
	allButFirst := func(id string) bool { return id != "0" }
	if r.pass(time.Second, allButFirst); len(r.delivered) != 999 {
		t.Fatalf("%d were delivered within a second", len(r.delivered))
	}
	r.pass(maxAge-time.Minute, allButFirst)
	r.feed = append(r.feed, r.now)
	if r.pass(time.Second, allButFirst); len(r.delivered) != 1000 || r.dropped != 0 || !r.failing() || r.attempts > 1100 {
		t.Fatalf("after days: %d delivered, %d dropped, %d attempts", len(r.delivered), r.dropped, r.attempts)
	}
	if r.pass(maxRetryPause+time.Minute, allButFirst); r.dropped != 1 || r.failing() || !r.waitingSince().IsZero() {
		t.Errorf("%d dropped, and %d pending", r.dropped, len(r.Pending))
	}
}

func TestADeadReceiverIsSparedAndGetsAllThatIsNotTooOld(t *testing.T) {
	r := newRun(5000)
	began := r.now
	if r.pass(time.Hour, none); r.attempts > 300 || !r.waitingSince().Equal(began) {
		t.Errorf("%d attempts in an hour, waiting since %v", r.attempts, r.waitingSince())
	}
	r.pass(maxAge-2*time.Hour, none)
	r.feed = append(r.feed, slices.Repeat([]time.Time{r.now}, 300)...)
	if r.dropped != 0 {
		t.Fatalf("%d were dropped early", r.dropped)
	}
	if r.pass(3*time.Hour, none); r.dropped != 5000 {
		t.Errorf("%d were dropped", r.dropped)
	}
	if r.pass(maxRest+time.Second, all); len(r.delivered) != 300 {
		t.Errorf("%d were delivered once it was back", len(r.delivered))
	}
}

// An event is late after a region was cut off, or its webhook was paused.
func TestALateEventOutlastsAShortOutage(t *testing.T) {
	r := newRun(1000)
	r.now = r.now.Add(2 * maxAge)
	r.pass(30*time.Minute, none)
	if r.pass(maxRetryPause, all); len(r.delivered) != 1000 {
		t.Errorf("%d were delivered", len(r.delivered))
	}
}

func TestAResumedWebhookGetsWhatHadFailedBeforeItsPause(t *testing.T) {
	r := newRun(10)
	r.pass(maxAge/2, none)
	r.now = r.now.Add(maxAge)
	r.forgive()
	if r.pass(time.Second, all); len(r.delivered) != 10 {
		t.Errorf("%d were delivered", len(r.delivered))
	}
}

func TestRetryAfterHoldsAllBackUntilAnEdit(t *testing.T) {
	r := newRun(10)
	r.answer(r.fly()[0], true)
	flying := r.fly()
	r.fail(flying[0], time.Hour, r.now)
	r.answer(flying[1], true)
	if r.pass(59*time.Minute, all); len(r.delivered) != 2 {
		t.Fatalf("%d were delivered", len(r.delivered))
	}
	r.forgive()
	if r.pass(time.Second, all); len(r.delivered) != 10 {
		t.Errorf("%d were delivered", len(r.delivered))
	}
}

func TestSuccessesDoNotCrowdFailuresOutOfTheLog(t *testing.T) {
	log := []wire.Attempt{{EventID: "failed", Error: "no"}}
	for i := range 3 * keptAttempts {
		attempt := wire.Attempt{At: time.Unix(int64(i), 0), EventID: fmt.Sprint(i)}
		log = latest(append(log, attempt, attempt))
	}
	if len(log) != keptAttempts+1 || log[0].EventID != "149" || log[1].EventID != "148" || log[keptAttempts].EventID != "failed" {
		t.Errorf("got %v", log)
	}
}
