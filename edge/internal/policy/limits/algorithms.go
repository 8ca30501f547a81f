package limits

import (
	"math/bits"
	"slices"
	"time"
)

type algorithm uint8

const (
	slidingWindow algorithm = iota
	fixedWindow
	slidingLog
	tokenBucket
	leakyBucket
)

var algorithmNames = [...]string{"sliding-window", "fixed-window", "sliding-log", "token-bucket", "leaky-bucket"}

// A counter is one client's state under one rule. Times are Unix nanoseconds, and never go back.
type counter struct {
	client     uint64
	at         int64  // when the window began, or when the bucket is at rest again
	used, prev uint32 // in this window and in the one before
}

// An outcome's wait is the time until a refused request would pass, or an allowed one's time in a
// leaky bucket's queue.
type outcome struct {
	ok        bool
	remaining int64
	wait      time.Duration
}

// capacity is the largest cost that can ever pass.
func (r *rule) capacity() int64 {
	if r.algorithm == tokenBucket {
		return r.burst
	}
	return r.limit
}

func (r *rule) interval() int64 { return int64(r.window) / r.limit }

// take charges cost if all of it fits, so a refusal costs nothing, and a cost of zero only looks.
// Log is nil except under a sliding log.
func (r *rule) take(c *counter, log *[]int64, now, cost int64) outcome {
	if cost > r.capacity() {
		return outcome{remaining: r.take(c, log, now, 0).remaining, wait: r.window}
	}
	switch r.algorithm {
	case fixedWindow:
		return r.takeFixed(c, now, cost)
	case slidingLog:
		return r.takeLog(log, now, cost)
	case tokenBucket:
		return r.takeTokens(c, now, cost)
	case leakyBucket:
		return r.takeLeaky(c, now, cost)
	default:
		return r.takeSliding(c, now, cost)
	}
}

func (r *rule) takeFixed(c *counter, now, cost int64) outcome {
	into := now % int64(r.window)
	if c.at != now-into {
		c.at, c.used = now-into, 0
	}
	free := r.limit - int64(c.used)
	if cost > free {
		return outcome{remaining: free, wait: r.window - time.Duration(into)}
	}
	c.used += uint32(cost)
	return outcome{ok: true, remaining: free - cost}
}

// takeSliding adds to this window's count the share of the last one's that is still in view. The
// windows start at a client's first request, so that its first burst is counted exactly.
func (r *rule) takeSliding(c *counter, now, cost int64) outcome {
	window := int64(r.window)
	if age := now - c.at; age >= 2*window || c.used == 0 && c.prev == 0 {
		c.at, c.used, c.prev = now, 0, 0
	} else if age >= window {
		c.at, c.used, c.prev = c.at+window, 0, c.used
	}
	into, used, prev := now-c.at, int64(c.used), int64(c.prev)
	free := r.limit - used - (prev - scale(prev, into, window))
	if cost <= free {
		c.used += uint32(cost)
		return outcome{ok: true, remaining: free - cost}
	}
	wait, excess := -into, used+prev+cost-r.limit
	if excess > prev { // not before this window is the one that fades
		wait, excess, prev = window-into, excess-prev, used
	}
	return outcome{remaining: free, wait: time.Duration(wait + window - scale(window, prev-excess, prev))}
}

// scale returns n*part/whole, rounded down, for a part that is at most the whole.
func scale(n, part, whole int64) int64 {
	hi, lo := bits.Mul64(uint64(n), uint64(part))
	quotient, _ := bits.Div64(hi, lo, uint64(whole))
	return int64(quotient)
}

// takeLog keeps, for each unit that is in the window, the time at which it leaves.
func (r *rule) takeLog(log *[]int64, now, cost int64) outcome {
	gone, _ := slices.BinarySearch(*log, now+1)
	*log = (*log)[gone:]
	free := r.limit - int64(len(*log))
	if cost > free {
		return outcome{remaining: free, wait: time.Duration((*log)[cost-free-1] - now)}
	}
	for range cost {
		*log = append(*log, now+int64(r.window))
	}
	return outcome{ok: true, remaining: free - cost}
}

// takeTokens keeps only the time at which the bucket is full again.
func (r *rule) takeTokens(c *counter, now, cost int64) outcome {
	interval, full := r.interval(), max(c.at, now)
	saved := r.burst*interval - (full - now)
	if short := cost*interval - saved; short > 0 {
		return outcome{remaining: saved / interval, wait: time.Duration(short)}
	}
	c.at = full + cost*interval
	return outcome{ok: true, remaining: saved/interval - cost}
}

// takeLeaky lets requests out at an even pace, and refuses one that finds the bucket full. A batch
// takes one turn, and then holds the outlet for its size.
func (r *rule) takeLeaky(c *counter, now, cost int64) outcome {
	interval, turn := r.interval(), max(c.at, now)
	room := (r.burst-1)*interval - (turn - now)
	if room < 0 {
		return outcome{wait: time.Duration(-room)}
	}
	c.at = turn + cost*interval
	return outcome{ok: true, remaining: max(0, room/interval+1-cost), wait: time.Duration(turn - now)}
}
