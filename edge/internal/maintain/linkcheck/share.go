package linkcheck

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"

	"hopring/edge/internal/cluster/peer"
	"hopring/internal/retry"
)

// passOver is how long a peer gets no requests after it has failed one, as one without the checker does.
const passOver = 5 * time.Minute

// An errand asks a peer for one request.
type errand struct {
	URL string `json:"url"`
	// Deadline keeps a peer that was frozen from asking after the host's turn has passed on.
	Deadline time.Time `json:"deadline"`
}

// Handler answers peer.Check calls.
func (c *Checker) Handler() peer.Handler {
	return peer.Handler{Serve: func(ctx context.Context, request, _ []byte) ([]byte, error) {
		var e errand
		if err := json.Unmarshal(request, &e); err != nil {
			return nil, err
		}
		p, ok := parsePage(e.URL)
		if !ok || c.Avoids(p.String()) {
			return json.Marshal(answer{Trouble: dropped})
		}
		select {
		case c.serving <- struct{}{}:
			defer func() { <-c.serving }()
		default:
			return nil, errors.New("too many destinations are being checked")
		}
		return json.Marshal(c.get(ctx, p, 0, time.Now().Add(min(time.Until(e.Deadline), c.Timeout))))
	}}
}

// helpers are the other nodes of the leader's ring.
type helpers struct {
	*Checker
	ring   peer.Owners
	mu     sync.Mutex
	failed map[peer.Peer]time.Time
}

// of returns the owner of a host, or nil if the leader should ask.
func (h *helpers) of(host string) peer.Peer {
	owner := h.ring.Owner(xxhash.Sum64String(host))
	h.mu.Lock()
	defer h.mu.Unlock()
	for p, at := range h.failed {
		if time.Since(at) > passOver {
			delete(h.failed, p)
		} else if p == owner {
			return nil
		}
	}
	return owner
}

// send returns only when the request is surely over. The answer has no status if the peer got or gave none.
func (h *helpers) send(ctx context.Context, to peer.Peer, p page) (a answer) {
	deadline := time.Now().Add(h.Timeout)
	request, _ := json.Marshal(errand{p.String(), deadline}) // ASCII and a time of today always encode
	replies := make(chan []byte, 1)
	go func() {
		reply, _ := to.Call(peer.Check, request, nil, h.Timeout+skew) // a failure leaves nothing to decode
		replies <- reply
	}()
	select {
	case <-ctx.Done():
	case reply := <-replies:
		if json.Unmarshal(reply, &a) == nil {
			return a
		}
		h.mu.Lock()
		h.failed[to] = time.Now()
		h.mu.Unlock()
		retry.Sleep(ctx, time.Until(deadline)+skew)
	}
	return answer{}
}
