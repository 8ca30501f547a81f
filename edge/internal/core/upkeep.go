package core

import (
	"context"
	"errors"

	"hopring/edge/internal/core/journal"
	"hopring/internal/linkkey"
	"hopring/internal/retry"
	"hopring/store"
)

// These are the steps from which package maintain builds its work. Each is bounded in time.

// adoptedNonce marks the claim on a block that came from outside, and that no generator here uses.
const adoptedNonce store.Nonce = 1

// BlockOf returns the block of a code that has the generated shape.
func (c *Core) BlockOf(code string) (block uint64, shaped bool) { return c.view.blockOf(code) }

// KnowsBlock reports whether the filter passes a block.
func (c *Core) KnowsBlock(block uint64) bool { return c.view.has(blockItem(block)) }

// KnowsCode reports whether the filter passes a code by itself, whatever it says of its block.
func (c *Core) KnowsCode(key store.Key) bool { return c.view.has([]byte(linkkey.Flatten(key))) }

// AdoptBlock takes over another store's claim unless the block is held. It reports whether the
// block is then for generated links, and whether a generator here has it.
func (c *Core) AdoptBlock(ctx context.Context, theirs store.Claim) (generated, contested bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.writeTimeout())
	defer cancel()
	holder, err := c.claim(ctx, store.Claim{Block: theirs.Block, Named: theirs.Named, Nonce: adoptedNonce})
	generated = err == nil && !holder.Named
	return generated, generated && holder.Nonce != adoptedNonce, err
}

// AnnounceBlocks journals blocks of generated links, as many as fit a row.
func (c *Core) AnnounceBlocks(ctx context.Context, blocks ...uint64) error {
	if len(blocks) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.writeTimeout())
	defer cancel()
	entries := make([]journal.Entry, len(blocks))
	for i, block := range blocks {
		entries[i] = journal.Entry{Type: journal.Block, Number: block}
	}
	return c.journal(ctx, entries...)
}

// AnnounceLink journals a link as a quorum has it now (rule 9).
func (c *Core) AnnounceLink(ctx context.Context, key store.Key) error {
	ctx, cancel := context.WithTimeout(ctx, c.writeTimeout())
	defer cancel()
	_, err := c.settle(ctx, key)
	return err
}

// EntryFor is what the journal says of a link.
func (c *Core) EntryFor(link store.Link) journal.Entry {
	return journal.Entry{Type: journal.Code, Number: uint64(link.Version), Text: linkkey.Flatten(link.Key)}
}

// AppendEntries journals as many encoded entries as fit a row.
func (c *Core) AppendEntries(ctx context.Context, encoded []byte) error {
	return c.appender.Append(ctx, encoded)
}

// SaveCheckpoint saves the filter as of now, whether or not a checkpoint is due.
func (c *Core) SaveCheckpoint(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkpointTimeout)
	defer cancel()
	if err := retry.Do(ctx, c.syncs.Wait); err != nil {
		return err
	}
	c.view.RLock()
	data := c.encodeCheckpoint()
	c.view.RUnlock()
	return c.store.SaveCheckpoint(ctx, data)
}

// FillGap writes an empty row where the journal has lost one.
func (c *Core) FillGap(ctx context.Context, seq int64) error {
	ctx, cancel := context.WithTimeout(ctx, c.writeTimeout())
	defer cancel()
	_, err := c.store.Append(ctx, store.JournalRow{Seq: seq, Nonce: retry.NewNonce(), Data: journal.EncodeRow()})
	return err
}

// ReplaceSecret changes the store's secret. Nodes learn of that from Rekey.
func (c *Core) ReplaceSecret(ctx context.Context, secret [32]byte) error {
	ctx, cancel := context.WithTimeout(ctx, c.writeTimeout())
	defer cancel()
	prev, now := c.Secret(), [32]byte{}
	err := retry.Do(ctx, func() (err error) {
		now, err = c.store.ReplaceSecret(ctx, prev, secret)
		return err
	})
	if err == nil && now != secret {
		return errors.New("another installation is being moved into this store")
	}
	return err
}

// Rekey makes every node read the secret again and abandon its blocks, and waits as long as that may take.
func (c *Core) Rekey(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, c.writeTimeout()+maxLag)
	defer cancel()
	if err := c.journal(ctx, journal.Entry{Type: journal.Rekey}); err != nil {
		return err
	}
	if !retry.Sleep(ctx, maxLag) {
		return ctx.Err()
	}
	return c.syncs.Wait()
}
