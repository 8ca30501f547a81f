// Package peer carries calls between the nodes of a ring.
package peer

import (
	"context"
	"errors"
	"time"
)

// Kind selects the handler of a call. The numbers are part of the protocol.
type Kind uint8

// The kinds of call.
const (
	Lookup  Kind = 1 // one link, from its owner
	Append  Kind = 2 // journal entries, to the node that appends for all
	Pull    Kind = 3 // a batch of cached links, in a hand-over
	Prepare Kind = 4 // pull the slots that a coming placement gives you
	Status  Kind = 5
	Control Kind = 6  // drain, weight, forget
	Limit   Kind = 7  // a rate limit, at the client's owner
	Meet    Kind = 8  // a member describes itself, and learns what is known of it
	Offer   Kind = 9  // new links, to their owner
	Relay   Kind = 10 // journal entries, to any node of the region that appends
	Survey  Kind = 11 // a region's summary, from any of its nodes
	Claim   Kind = 12 // clicks under a link's limit, from the node that writes its counter
	Check   Kind = 13 // one request of the link checker's, at its host's owner
	Threats Kind = 14 // Safe Browsing's lists, from the node that downloads them
)

// MaxPayload bounds a request or a reply.
const MaxPayload = 256 << 10

// ErrSilent means that the peer misses pings or cannot be reached. A slow handler never causes it.
var ErrSilent = errors.New("the peer is silent")

// A Peer is another node.
type Peer interface {
	// Call sends request and appends the answer to reply. It keeps neither. While the peer is
	// silent it fails at once, and calls in flight fail when it falls silent. The timeout may be
	// overrun by a fraction of a second, which spares each call a timer.
	Call(kind Kind, request, reply []byte, timeout time.Duration) ([]byte, error)
}

// Owners is a node's view of the ring.
type Owners interface {
	// Owner returns the owner of the key with this xxhash, or nil if that is this node. It takes
	// no lock and allocates nothing.
	Owner(hash uint64) Peer
}

// A Handler answers one kind of call by appending to reply. It keeps neither slice.
type Handler struct {
	// Try, if set, runs on the connection's reader and must not wait. It returns false to pass
	// the call on to Serve.
	Try func(request, reply []byte) ([]byte, bool)
	// Serve runs in a goroutine of its own. The caller gets the text of its error.
	Serve func(ctx context.Context, request, reply []byte) ([]byte, error)
}

// Handlers is what a node answers.
type Handlers map[Kind]Handler
