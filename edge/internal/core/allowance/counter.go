package allowance

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"hopring/store"
)

const (
	// Name is that of every counter. Each has a kind of its own, so that no two share a partition.
	Name       = "clicks"
	kindPrefix = "limit "

	// maxWriters allows for three regions of the largest rings.
	maxWriters = 320
	// The last so many clicks are never claimed ahead.
	lastClicks = 32
)

// Kind is that of a link's counter.
func Kind(key store.Key) string { return kindPrefix + key.Namespace + "/" + key.Code }

// A Claim changes what one node holds of a link's clicks. It takes effect at most once, however often
// and by whichever way it is sent. Peers send it as JSON.
type Claim struct {
	Kind string      `json:"kind"`
	Node store.Nonce `json:"node"`
	// Number grows with each of the node's claims. It makes no new one until this has had a Receipt.
	Number int64 `json:"number"`
	// Again is set if it may have been sent before.
	Again bool  `json:"again,omitempty"`
	Limit int64 `json:"limit"`
	// The node gives Return back, and has Keep in hand. It has visitors for Need, and would like Ahead more.
	Return int64 `json:"return,omitempty"`
	Keep   int64 `json:"keep,omitempty"`
	Need   int64 `json:"need,omitempty"`
	Ahead  int64 `json:"ahead,omitempty"`
	// StuckAt is a count that has stood so long that the node takes its holders for dead.
	StuckAt int64 `json:"stuck_at,omitempty"`
}

// WellFormed judges a claim that has come from outside the process.
func (c Claim) WellFormed() bool {
	return strings.HasPrefix(c.Kind, kindPrefix) && c.Number > 0 && min(c.Limit, c.Return, c.Keep, c.Need, c.Ahead) >= 0
}

// A Receipt says what a Claim got, and describes the counter afterwards.
type Receipt struct {
	Granted    int64 `json:"granted"`
	Holds      bool  `json:"holds"`
	Spent      int64 `json:"spent"`
	OthersHold bool  `json:"others_hold"`
}

// A counter is a link's document. A link that has none has spent nothing.
type counter struct {
	// Spent counts the clicks that nodes have claimed and not given back.
	Spent int64 `json:"spent"`
	// Writers has the last claim of each node that made one lately, the latest last.
	Writers []writer `json:"writers"`
}

type writer struct {
	Node    store.Nonce `json:"node"`
	Number  int64       `json:"number"`
	Granted int64       `json:"granted,omitempty"`
	// Holds is set if the node may give some clicks back.
	Holds bool `json:"holds,omitempty"`
}

func decode(doc store.Document) (c counter, _ error) {
	if doc.Version == 0 {
		return c, nil
	}
	if err := json.Unmarshal(doc.Data, &c); err != nil {
		return c, fmt.Errorf("%w: the count of %s is damaged: %w", store.ErrRejected, doc.Kind, err)
	}
	return c, nil
}

// Spent reads a counter.
func Spent(doc store.Document) (int64, error) {
	c, err := decode(doc)
	return c.Spent, err
}

func (c *counter) writer(node store.Nonce) writer {
	if i := slices.IndexFunc(c.Writers, func(w writer) bool { return w.Node == node }); i >= 0 {
		return c.Writers[i]
	}
	return writer{}
}

func (c *counter) holdersBeside(node store.Nonce) (n int64) {
	for _, w := range c.Writers {
		if w.Holds && w.Node != node {
			n++
		}
	}
	return n
}

// apply takes a claim into the counter, and reports whether that must be written.
func (c *counter) apply(claim Claim) (_ writer, changed bool) {
	last := c.writer(claim.Node)
	if last.Number >= claim.Number {
		return last, false // a repeat, or a copy for which nobody waits
	}
	if last.Number == 0 {
		claim.Return = 0 // the node has been forgotten, so it may have given them back already
	}
	if claim.StuckAt == c.Spent && c.Spent > 0 && c.holdersBeside(claim.Node) > 0 {
		for i := range c.Writers {
			c.Writers[i].Holds, changed = false, true
		}
	}
	c.Spent = max(c.Spent-claim.Return, 0)
	free := max(claim.Limit-c.Spent, 0)
	needed := min(claim.Need, free)
	// Of what is left, a node holds half of an equal part, so that all holders run out together.
	part := (free - needed + claim.Keep - lastClicks) / (2 * (c.holdersBeside(claim.Node) + 1))
	ahead := max(min(claim.Ahead, part-claim.Keep), 0)

	next := writer{claim.Node, claim.Number, needed + ahead, claim.Keep+ahead > 0}
	// A repeat is recorded even if it gets nothing, or an earlier copy could get something after its receipt.
	if repeat := claim.Again && claim.Need+claim.Ahead > 0; !changed && !repeat && next.Granted+claim.Return == 0 && next.Holds == last.Holds {
		return next, false
	}
	c.Spent += next.Granted
	c.Writers = append(slices.DeleteFunc(c.Writers, func(w writer) bool { return w.Node == claim.Node }), next)
	c.Writers = c.Writers[max(len(c.Writers)-maxWriters, 0):]
	return next, true
}
