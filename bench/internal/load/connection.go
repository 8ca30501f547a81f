package load

import (
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"

	"hopring/bench/internal/http1"
	"hopring/bench/internal/workload"
)

// maxIdle is shorter than any usual keep-alive timeout. No request is ever retried, so none may be
// sent on a connection that the server was entitled to close.
const maxIdle = 4 * time.Second

// connection sends one request at a time to one target.
type connection struct {
	*run
	target *Target
	shard  *shard

	conn     net.Conn
	reader   *http1.Reader
	lastUsed time.Time
	request  []byte
	response http1.Response
	sent     int64
}

func (c *connection) work() {
	defer c.exhaust()
	defer c.close()
	for {
		rotation := c.target.rotation.Load()
		if !rotation.in {
			c.close()
			select {
			case <-rotation.changed:
				continue
			case <-c.exhausted:
				return
			}
		}
		if c.queue == nil {
			i, now := c.counter.Add(1)-1, time.Now()
			if c.ended(i, now.Sub(c.start)) {
				return
			}
			if !c.send(i, now, now) {
				time.Sleep(10 * time.Millisecond) // or a dead target would be spun on
			}
			continue
		}
		select {
		case <-rotation.changed:
		case i, ok := <-c.queue:
			if !ok || c.ctx.Err() != nil {
				return
			}
			planned, now := c.start.Add(c.Schedule(i)), time.Now()
			if waited := now.Sub(planned); waited > c.Timeout {
				c.shard.count(observation{Verdict: workload.Verdict{Outcome: workload.Unsent}, latency: waited})
			} else {
				c.send(i, planned, now)
			}
		}
	}
}

// send reports whether an answer came.
func (c *connection) send(i uint64, planned, now time.Time) bool {
	req := c.Next(i)
	c.request = c.Workload.Append(c.request[:0], req, c.target.URL.Host)
	err := c.roundTrip(now)
	c.lastUsed = time.Now()
	c.sent++

	o := observation{write: req.IsWrite(), latency: c.lastUsed.Sub(planned)}
	if err == nil {
		o.status, o.Verdict = c.response.Status, c.Workload.Check(req, &c.response, now, c.lastUsed)
	} else {
		c.Workload.Abandon(req)
		o.Outcome = workload.Transport
		if e, ok := errors.AsType[net.Error](err); ok && e.Timeout() {
			o.Outcome = workload.Timeout
		}
	}
	// A node that wakes from a freeze is behind until its next sync, as P3 allows.
	excused := o.Outcome >= workload.BadStatus || o.Outcome == workload.Stale
	if o.writtenOff = c.target.WrittenOff.Load(); o.writtenOff && excused {
		o.Outcome = workload.WrittenOff
	} else if o.Outcome > workload.Guessed {
		c.examples.add(o.Outcome, func() string {
			where := fmt.Sprintf("%.2fs %s", now.Sub(c.start).Seconds(), c.target.URL.Host)
			if err != nil {
				return fmt.Sprintf("%s %s: %.200q", where, req, err)
			}
			return where + " " + workload.Explain(req, &c.response, o.Verdict)
		})
	}
	c.shard.count(o)
	if err != nil || c.response.Close || c.NewConnections {
		c.close()
	}
	return err == nil
}

func (c *connection) roundTrip(now time.Time) error {
	if c.conn == nil || now.Sub(c.lastUsed) > maxIdle {
		if err := c.open(now); err != nil {
			return err
		}
	}
	if err := c.conn.SetDeadline(now.Add(c.Timeout)); err != nil {
		return err
	}
	if _, err := c.conn.Write(c.request); err != nil {
		return err
	}
	return c.reader.Read(&c.response)
}

func (c *connection) open(now time.Time) error {
	c.close()
	conn, err := c.target.dial(now.Add(c.Timeout))
	if err == nil {
		c.conn, c.lastUsed = conn, now
		c.reader.Reset(conn)
	} else if errors.Is(err, syscall.EADDRNOTAVAIL) || errors.Is(err, syscall.EMFILE) {
		c.outOfSockets.Store(true)
	}
	return err
}

func (c *connection) close() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}
