package core

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"hopring/internal/retry"
	"hopring/internal/role"
	"hopring/store"
)

// PledgeLife is how long a create can be repeated.
const PledgeLife = 24 * time.Hour

// A Pledge fixes the codes and nonces of a request's links before any is written, so that every try of
// the request writes the same rows (rule 28). It holds nothing that a client has sent.
type Pledge struct {
	// Digest tells the request from another under the same name.
	Digest []byte `json:"digest"`
	// Tick is where the request's snowflake codes begin.
	Tick uint64    `json:"tick"`
	At   time.Time `json:"at"`
	// Seed is the nonce of the first link. Those of the others follow it.
	Seed store.Nonce `json:"seed"`
	// Codes has a generated code for each link, as a later try may accept one that the first refused.
	Codes []string `json:"codes"`

	// stamp is from before the pledge was stored. Only the try that stored it has one.
	stamp []byte
}

// First reports whether this try made the pledge.
func (p Pledge) First() bool { return p.stamp != nil }

// Repeated is the pledge as a later try has it.
func (p Pledge) Repeated() Pledge {
	p.stamp = nil
	return p
}

// Nonce is the CreateNonce of the request's link i.
func (p Pledge) Nonce(i int) store.Nonce { return p.Seed + store.Nonce(i) }

func (p Pledge) born(c *Core, i int, link store.Link) store.Link {
	link = c.born(link, 1)
	link.CreateNonce, link.CreatedAt, link.UpdatedAt = p.Nonce(i), p.At, p.At
	return link
}

func pledgeGroup(name string) string { return "pledge/" + name }

// MakePledge completes p for so many links and stores it, unless the name has one. It returns the one
// in force. If it fails, this try has made no link.
func (c *Core) MakePledge(ctx context.Context, name string, p Pledge, links int) (Pledge, error) {
	if c.CutOff() {
		return Pledge{}, ErrCutOff // before it spends codes that cannot be replaced
	}
	taking, cancel := context.WithTimeout(ctx, c.writeTimeout())
	defer cancel()
	for range links {
		code, err := c.pool.Take(taking)
		if err != nil {
			return Pledge{}, err
		}
		p.Codes = append(p.Codes, code)
	}
	p.At, p.Seed = c.timestamp(), retry.NewNonce()>>2|1<<62 // far from both ends
	data, err := json.Marshal(p)
	if err != nil {
		return Pledge{}, err
	}
	// From here on a rival try can make a link, and its client can edit it (rule 6).
	p.stamp = c.appendStamp(nil)
	item, err := c.AddItem(ctx, store.Item{Group: pledgeGroup(name), Key: "pledge", Data: data, Until: p.At.Add(PledgeLife)})
	if err != nil {
		return Pledge{}, err
	}
	held, err := readPledge(item)
	if held.Seed == p.Seed {
		held = p
	}
	return held, err
}

// GeneratesAlone reports whether a generated link needs fewer replicas than a pledge does.
func (c *Core) GeneratesAlone() bool {
	s, ok := role.Of[interface{ WritesBelowQuorum() bool }](c.roles)
	return ok && s.WritesBelowQuorum()
}

// FindPledge returns the pledge of a name, or store.ErrNotFound.
func (c *Core) FindPledge(ctx context.Context, name string) (Pledge, error) {
	items, err := c.Items(ctx, pledgeGroup(name), "", 1)
	if err != nil {
		return Pledge{}, err
	} else if len(items) == 0 {
		return Pledge{}, store.ErrNotFound
	}
	return readPledge(items[0])
}

func readPledge(item store.Item) (p Pledge, _ error) {
	if err := json.Unmarshal(item.Data, &p); err != nil {
		return Pledge{}, fmt.Errorf("%s: %w", item.Group, err)
	}
	return p, nil
}

// CreatePledged stores a request's link i under the code that it has, unless an earlier try has. It
// returns the row as it stands, and fails as CreateNamed does.
func (c *Core) CreatePledged(ctx context.Context, p Pledge, i int, link store.Link) (store.Link, error) {
	link = p.born(c, i, link)
	switch {
	case link.Code != p.Codes[i]:
		return c.write(ctx, c.writtenThrough(func(ctx context.Context) (store.Link, error) { return c.insert(ctx, link, false) }))
	case p.First():
		return c.generate(ctx, func(ctx context.Context) (store.Link, error) {
			err := c.store.Put(ctx, link)
			if err == nil {
				c.writeThrough(p.stamp, link)
			}
			return link, err
		})
	}
	// A plain write would be stamped an hour before this try, which may be long after an edit.
	return c.write(ctx, func(ctx context.Context) (store.Link, error) {
		row, err := c.insertRow(ctx, link)
		if err == nil && c.mayBeUnannounced(row) {
			err = c.announce(ctx, row)
		}
		if err == nil && row.CreateNonce != link.CreateNonce {
			err = &TakenError{row}
		}
		return row, err
	})
}

// ReadBack is Read for a repeat, which goes on to write a row that a quorum lacks. So it need not ask
// every region, and works while one is lost.
func (c *Core) ReadBack(ctx context.Context, key store.Key) (store.Link, error) {
	return c.write(ctx, func(ctx context.Context) (store.Link, error) {
		c.counts.linkReads.Add(1)
		link, err := c.store.GetQuorum(ctx, key)
		if err == nil && c.mayBeUnannounced(link) {
			err = c.announce(ctx, link)
		}
		return link, err
	})
}

// Receipts hold the codes that a pledge could not foresee, by the number of their link.
type Receipts map[int]string

// maxReceipts bounds the tries whose receipts are read. Only one that learns a new code writes any.
const maxReceipts = 64

func (p Pledge) receiptGroup(name string) string { return fmt.Sprintf("receipts/%s/%x", name, p.Seed) }

// AddReceipts must succeed before a client is told those codes.
func (c *Core) AddReceipts(ctx context.Context, name string, p Pledge, receipts Receipts) error {
	data, err := json.Marshal(receipts)
	if err != nil {
		return err
	}
	key := fmt.Sprintf("%016x %x", c.now().UnixNano(), retry.NewNonce())
	return c.PutItem(ctx, store.Item{Group: p.receiptGroup(name), Key: key, Data: data, Until: p.At.Add(PledgeLife)})
}

// ReadReceipts merges those of all tries. The earliest counts.
func (c *Core) ReadReceipts(ctx context.Context, name string, p Pledge) (Receipts, error) {
	items, err := c.Items(ctx, p.receiptGroup(name), "", maxReceipts)
	receipts := Receipts{}
	for _, item := range items {
		err = errors.Join(err, json.Unmarshal(item.Data, &receipts))
	}
	return receipts, err
}
