package peer

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"hopring/internal/retry"
)

const (
	tick = 50 * time.Millisecond
	// A peer is pinged every pingTicks, and sooner if it leaves a call waiting for a whole tick.
	pingTicks = 60
	// silentTicks without a frame after a ping make a peer silent. Fewer would spare the callers
	// of a frozen node some waiting, and send those of a busy one to the store.
	silentTicks = 7
	// farSilentTicks is the same for a node in another region, and allows for a handshake too.
	farSilentTicks = 24
	// redialTicks of silence give the connection up. Until then one frame ends the silence.
	redialTicks = 160
	redialPause = 200 * time.Millisecond

	maxCalls  = 1 << 12
	maxQueued = 4 << 20
)

var (
	errBusy     = errors.New("the peer has too many calls in flight")
	errTooLarge = fmt.Errorf("a payload is larger than %d bytes", MaxPayload)
	errTimeout  = fmt.Errorf("the peer did not answer in time: %w", context.DeadlineExceeded)
)

// Client is a Peer that keeps itself connected.
type Client struct {
	// name is empty if any node at addr will do.
	name, addr string
	// patience is the ticks after which the peer is silent.
	patience int
	cancel   context.CancelFunc
	wake     chan struct{} // tells the writer that queue is no longer empty
	silent   atomic.Bool   // written under mu

	connections atomic.Int64
	greeting    atomic.Pointer[hello]
	obstacle    atomic.Pointer[error]

	mu      sync.Mutex
	conn    *conn
	queue   []byte
	calls   []*call // by the low bits of their ids
	free    []*call
	waiting int
	heard   bool // a frame has arrived since the last tick
	// unanswered counts ticks since the ping or dial that awaits an answer, from 1.
	unanswered int
	sincePing  int
	silentFor  int
}

// A call is used again and again. Each use has a new id, so that a late reply finds no taker.
type call struct {
	id    uint32
	ticks int // until it times out, or 0 if it is not waiting
	reply []byte
	done  chan error
}

// Silent reports whether calls are failing at once.
func (c *Client) Silent() bool { return c.silent.Load() }

// SilentFor is how long that has been so, not counting pauses of this process.
func (c *Client) SilentFor() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Duration(c.silentFor) * tick
}

// Connections counts those made so far. Each after the first may have reached a restarted node.
func (c *Client) Connections() int64 { return c.connections.Load() }

// Lacks reports whether the peer's latest greeting left a feature out. That can be news before
// gossip has it, as when a node is rolled back. A peer refuses a kind of call that it does not know.
func (c *Client) Lacks(feature string) bool {
	greeting := c.greeting.Load()
	return greeting != nil && !slices.Contains(greeting.Features, feature)
}

// Obstacle is why a silent peer's last connection could not be made, or nil.
func (c *Client) Obstacle() error {
	if err := c.obstacle.Load(); err != nil && c.Silent() {
		return *err
	}
	return nil
}

// Close makes the peer silent for good.
func (c *Client) Close() { c.cancel() }

// Call implements Peer.
func (c *Client) Call(kind Kind, request, reply []byte, timeout time.Duration) ([]byte, error) {
	if len(request) > MaxPayload {
		return reply, errTooLarge
	}
	c.mu.Lock()
	k, err := c.take()
	if err != nil {
		c.mu.Unlock()
		return reply, err
	}
	k.reply, k.ticks = reply, int(max(timeout, 0)/tick)+2
	c.enqueue(frame{id: k.id, tag: uint8(kind), payload: request})
	c.mu.Unlock()

	err = <-k.done

	c.mu.Lock()
	reply, k.reply = k.reply, nil
	c.free = append(c.free, k)
	c.mu.Unlock()
	return reply, err
}

func (c *Client) take() (*call, error) {
	if c.silent.Load() {
		return nil, ErrSilent
	}
	if len(c.queue) > maxQueued || len(c.free) == 0 && len(c.calls) == maxCalls {
		return nil, errBusy
	}
	c.waiting++
	if last := len(c.free) - 1; last >= 0 {
		k := c.free[last]
		c.free = c.free[:last]
		k.id += maxCalls
		return k, nil
	}
	k := &call{id: uint32(len(c.calls)), done: make(chan error, 1)}
	c.calls = append(c.calls, k)
	return k, nil
}

func (c *Client) enqueue(f frame) {
	if len(c.queue) == 0 {
		retry.Wake(c.wake)
	}
	c.queue = appendFrame(c.queue, f)
}

func (c *Client) finish(k *call, err error) {
	k.ticks = 0
	c.waiting--
	k.done <- err
}

func (c *Client) failCalls() {
	for _, k := range c.calls {
		if k.ticks > 0 {
			c.finish(k, ErrSilent)
		}
	}
}

func (c *Client) fallSilent() {
	c.silent.Store(true)
	c.failCalls()
}

// tick times calls out, sends pings and judges silence.
func (c *Client) tick() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, left := 0, c.waiting; left > 0; i++ {
		switch k := c.calls[i]; k.ticks {
		case 0:
			continue
		case 1:
			c.finish(k, errTimeout)
		default:
			k.ticks--
		}
		left--
	}

	if c.silentFor++; !c.silent.Load() {
		c.silentFor = 0
	}
	heard := c.heard
	c.heard = false
	if heard {
		c.unanswered = 0
	}
	c.sincePing++
	switch {
	case c.unanswered > 0:
		if c.unanswered++; c.unanswered > c.patience {
			c.fallSilent()
		}
		if c.unanswered > redialTicks && c.conn != nil {
			c.conn.abort()
		}
	case c.sincePing >= pingTicks || c.waiting > 0 && !heard:
		c.sincePing, c.unanswered = 0, 1
		c.enqueue(frame{tag: tagPing})
	}
}

// run keeps a connection open until ctx ends. Calls made during a first dial wait for it.
func (c *Client) run(ctx context.Context, t *Transport) {
	var complaint string
	for {
		began := time.Now()
		err := c.connect(ctx, t)
		c.obstacle.Store(&err)
		if errors.Is(err, ErrRefused) && err.Error() != complaint && c.name != "" {
			complaint = err.Error()
			t.log.Warn("cannot call a member", "member", c.name, "error", err)
		}
		// A connection that had lasted earns a new one before the peer is judged.
		again := err == nil && ctx.Err() == nil && time.Since(began) > redialPause

		c.mu.Lock()
		c.conn, c.queue, c.heard, c.unanswered = nil, c.queue[:0], false, 1
		if again {
			c.failCalls()
		} else {
			c.fallSilent()
		}
		c.mu.Unlock()
		if !again && !retry.Sleep(ctx, redialPause) {
			return
		}
	}
}

// connect serves one connection to its end. It fails only if there never was one.
func (c *Client) connect(ctx context.Context, t *Transport) error {
	conn, release, err := t.dial(ctx, c.addr)
	if err != nil {
		return err
	}
	defer release()
	if conn.theirs.Name != c.name && c.name != "" {
		return fmt.Errorf("%w: the node at %s is %q", ErrRefused, c.addr, conn.theirs.Name)
	}
	c.mu.Lock()
	c.conn, c.heard = conn, true
	c.connections.Add(1)
	c.greeting.Store(new(conn.theirs))
	c.obstacle.Store(nil)
	c.silent.Store(false)
	c.mu.Unlock()

	broken := make(chan struct{})
	go func() {
		defer close(broken)
		defer conn.abort()
		c.read(conn)
	}()
	c.write(conn, broken)
	conn.abort()
	<-broken
	return nil
}

func (c *Client) write(conn *conn, broken <-chan struct{}) {
	var batch []byte
	for {
		select {
		case <-broken:
			return
		case <-c.wake:
		}
		// Callers that are ready to run get their frames into the same write.
		runtime.Gosched()
		c.mu.Lock()
		batch, c.queue = c.queue, batch[:0]
		c.mu.Unlock()
		if _, err := conn.Write(batch); err != nil {
			return
		}
	}
}

func (c *Client) read(conn *conn) {
	for {
		f, err := conn.frames.next()
		if err != nil {
			return
		}
		c.mu.Lock()
		c.heard = true
		if c.silent.Load() {
			c.silent.Store(false)
		}
		if i := int(f.id % maxCalls); f.tag != tagPing && i < len(c.calls) {
			c.deliver(c.calls[i], f)
		}
		c.mu.Unlock()
	}
}

func (c *Client) deliver(k *call, f frame) {
	switch {
	case k.id != f.id || k.ticks == 0:
	case f.tag == tagAnswer:
		k.reply = append(k.reply, f.payload...)
		c.finish(k, nil)
	default:
		c.finish(k, errors.New(string(f.payload)))
	}
}
