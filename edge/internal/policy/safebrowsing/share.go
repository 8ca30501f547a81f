package safebrowsing

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"

	"hopring/edge/internal/cluster/peer"
)

const (
	pieceBytes  = peer.MaxPayload / 2
	callTimeout = 5 * time.Second
)

var (
	downloaderKey = xxhash.Sum64String("safe browsing")
	errNoSuchList = errors.New("the list has changed")
)

// Handler answers peer.Threats. An empty request gets the snapshot's JSON. Any other is a list's checksum
// and an offset, and gets a piece of its prefixes.
func (c *Checker) Handler() peer.Handler {
	return peer.Handler{Serve: func(_ context.Context, request, reply []byte) ([]byte, error) {
		lists := c.lists.Load()
		if len(request) == 0 {
			description, err := json.Marshal(lists)
			return append(reply, description...), err
		}
		for _, l := range lists.Lists {
			if len(request) == len(l.Sum)+4 && checksum(request) == l.Sum {
				rest := l.prefixes[min(int(binary.BigEndian.Uint32(request[len(l.Sum):])), len(l.prefixes)):]
				return append(reply, rest[:min(len(rest), pieceBytes)]...), nil
			}
		}
		return reply, errNoSuchList
	}}
}

// copyLists reports whether another node had later lists, which this one now has too.
func (c *Checker) copyLists(from peer.Peer) bool {
	ours, theirs := c.lists.Load(), new(snapshot)
	description, err := from.Call(peer.Threats, nil, nil, callTimeout)
	if err == nil {
		err = json.Unmarshal(description, theirs)
	}
	if err == nil {
		if len(theirs.Lists) == 0 || !theirs.newest().After(ours.newest()) {
			return false
		}
		err = theirs.fill(ours, func(l list) ([]byte, error) { return copyPrefixes(from, l) })
	}
	if err != nil {
		c.log.Debug("could not copy the Safe Browsing lists from another node", "error", err)
		return false
	}
	c.adopt(theirs)
	return true
}

func copyPrefixes(from peer.Peer, l list) ([]byte, error) {
	prefixes := make([]byte, 0, l.Size)
	for had := 0; had < l.Size; had = len(prefixes) {
		var err error
		prefixes, err = from.Call(peer.Threats, binary.BigEndian.AppendUint32(l.Sum[:], uint32(had)), prefixes, callTimeout)
		if err != nil || len(prefixes) == had {
			return nil, errors.Join(errNoSuchList, err)
		}
	}
	return prefixes, nil
}
