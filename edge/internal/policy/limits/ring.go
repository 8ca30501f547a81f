package limits

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"time"

	"hopring/edge/internal/cluster/peer"
)

// A request is a version, then a rule's id, a client's hash and a cost. A reply is 0 or 1 for
// refused or allowed, then the remaining allowance and the wait. Numbers are 64-bit, big-endian.
const (
	wireVersion  = 1
	requestBytes = 1 + 3*8
	replyBytes   = 1 + 2*8
	// A silent owner fails a call far sooner. Giving up on a busy one would loosen the limit under load.
	callTimeout = 2 * time.Second
)

var (
	wire           = binary.BigEndian
	buffers        = sync.Pool{New: func() any { return new([requestBytes + replyBytes]byte) }}
	errUnknownRule = errors.New("this node does not have that rate limit rule")
)

// count charges the client at its owner, or here if this node is the owner or gets no answer.
func (l *Limiter) count(r *rule, client uint64, cost int64) outcome {
	if owners := l.owners.Load(); owners != nil {
		if owner := (*owners).Owner(client); owner != nil {
			if out, answered := ask(owner, r.id, client, cost); answered {
				return out
			}
			l.alone.Inc()
		}
	}
	return r.counts.take(client, l.now(), cost)
}

func ask(owner peer.Peer, ruleID, client uint64, cost int64) (outcome, bool) {
	buf := buffers.Get().(*[requestBytes + replyBytes]byte)
	defer buffers.Put(buf)
	request := append(buf[:0], wireVersion)
	request = wire.AppendUint64(wire.AppendUint64(wire.AppendUint64(request, ruleID), client), uint64(cost))
	reply, err := owner.Call(peer.Limit, request, buf[requestBytes:requestBytes], callTimeout)
	if err != nil || len(reply) != replyBytes {
		return outcome{}, false
	}
	out := outcome{ok: reply[0] == 1, remaining: int64(wire.Uint64(reply[1:])), wait: time.Duration(wire.Uint64(reply[9:]))}
	return out, !out.ok || out.wait <= maxQueue
}

// Handler answers peer.Limit calls.
func (l *Limiter) Handler() peer.Handler {
	return peer.Handler{
		Try: l.answer,
		Serve: func(_ context.Context, request, reply []byte) ([]byte, error) {
			if reply, ok := l.answer(request, reply); ok {
				return reply, nil
			}
			return reply, errUnknownRule
		},
	}
}

func (l *Limiter) answer(request, reply []byte) ([]byte, bool) {
	if len(request) != requestBytes || request[0] != wireVersion {
		return reply, false
	}
	r, client, cost := l.rules().find(wire.Uint64(request[1:])), wire.Uint64(request[9:]), int64(wire.Uint64(request[17:]))
	if r == nil || r.limit == 0 || cost < 0 {
		return reply, false
	}
	out, allowed := r.counts.take(client, l.now(), cost), byte(0)
	if out.ok {
		allowed = 1
	}
	return wire.AppendUint64(wire.AppendUint64(append(reply, allowed), uint64(out.remaining)), uint64(out.wait)), true
}
