package core

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/cespare/xxhash/v2"

	"hopring/edge/internal/core/codes"
	"hopring/edge/internal/core/domains"
	"hopring/edge/internal/core/journal"
	"hopring/edge/internal/core/saved"
	"hopring/internal/retry"
	"hopring/store"
)

// maxUncheckedAge is how long after a clean exit its file may be served without the store.
const maxUncheckedAge = time.Hour

// A SaveMark is equal for two saves between which no link has entered the cache, and no edit has come.
type SaveMark struct {
	cursor journal.Cursor
	stored int64
}

// SaveMark reports false while the cache cannot be saved, because it has not been checked.
func (c *Core) SaveMark() (SaveMark, bool) {
	stored := c.own.Usage().Stored + c.fresh.Usage().Stored
	c.view.RLock()
	defer c.view.RUnlock()
	return SaveMark{c.view.cursor, stored}, c.view.complete
}

// SaveCache writes the cache for LoadCache, and counts its links but for the near ones. Address names the store.
func (c *Core) SaveCache(ctx context.Context, to io.Writer, address string) (links int64, err error) {
	c.view.RLock()
	header, complete := saved.Header{Identity: c.view.identity, Address: address, Cursor: c.view.cursor, At: c.now(), Lag: c.Lag()}, c.view.complete
	c.view.RUnlock()
	if !complete {
		return 0, errUnchecked
	}
	w, err := saved.NewWriter(to, header)
	if err != nil {
		return 0, err
	}
	if err := errors.Join(c.saveDomains(w), c.saveStops(w)); err != nil {
		return 0, err
	}
	nearKey := []byte(savedNear)
	for _, from := range c.caches() {
		for shard := range from.Shards() {
			from.Walk(shard, func(key, value []byte, spare bool) {
				switch {
				case Target(value).absent():
				case from == c.near:
					nearKey = append(nearKey[:len(savedNear)], key...)
					w.Add(nearKey, value, false)
				default:
					w.Add(key, value, spare || from == c.fresh)
					links++
				}
			})
			if err := errors.Join(w.EndSection(), ctx.Err()); err != nil {
				return 0, err
			}
		}
	}
	return links, w.Close()
}

// savedNear starts the key of a link from the near cache. In an outage that may be the last copy, as its
// owner may have lost the link while this node went on serving it.
const savedNear = "\x00near "

// savedDomain starts the key of a domain in the file, which no link's does. Without its domains, a node
// that starts without the store would give every host the default domain's links.
const savedDomain = "\x00domain "

func (c *Core) saveDomains(w *saved.Writer) error {
	for d := range c.Domains().All() {
		if d != domains.Empty.Default {
			w.Add([]byte(savedDomain+d.Name()), d.Encode(), false)
		}
	}
	return w.EndSection()
}

// LoadCache fills the cache from a file, before Start, and counts the links. The first sync checks
// them. LoadCache reports whether they may be served before that, should the store be unreachable:
// only if the file holds all that the node knew when it last served, and is of the store at address.
func (c *Core) LoadCache(file *io.SectionReader, cleanExit bool, address string) (links int64, standsAlone bool, err error) {
	r, err := saved.NewReader(file)
	if err != nil {
		return 0, false, err
	}
	var known []*domains.Domain
	var damage error
	parts := savedParts{}
	err = r.Each(func(key, value []byte, unvisited bool) {
		switch hash := xxhash.Sum64(key); {
		case bytes.HasPrefix(key, []byte(savedDomain)):
			// The first sync reads the versions.
			d, err := domains.Decode(store.Document{Name: string(key[len(savedDomain):]), Version: 1, Data: value})
			known, damage = append(known, d), cmp.Or(damage, err)
		case parts.take(key, value):
		case !wellFormed(key, value) || Target(value).unusable():
		case bytes.HasPrefix(key, []byte(savedNear)):
			key = key[len(savedNear):]
			c.near.PutCold(xxhash.Sum64(key), key, value)
		case unvisited:
			// Room that is free now may be needed for the visited links still to come.
			_ = c.fresh.PutCold(hash, key, value) || c.own.PutSpare(hash, key, value)
		default:
			c.own.PutCold(hash, key, value)
		}
	})
	stopped, unreadable := parts.set()
	if err = cmp.Or(err, damage, unreadable); err != nil {
		c.clearCaches()
		return 0, false, err
	}
	c.directory.Store(domains.Empty.With(known...))
	c.stopped.set.Store(stopped)
	age := c.now().Sub(r.At)
	// A node that has never synced must not pass for current.
	c.syncs.Backdate(maxLag + max(r.Lag, 0) + min(max(age, 0), maxUncheckedAge))
	standsAlone = cleanExit && address != "" && address == r.Address && age >= 0 && age <= maxUncheckedAge
	c.view.unchecked = &unchecked{identity: r.Identity, from: r.Cursor, cursors: map[journal.Cursor]bool{r.Cursor: true}, standsAlone: standsAlone}
	return c.own.Usage().Entries + c.fresh.Usage().Entries, standsAlone, nil
}

// StartWithoutStore takes the place of Start if the store is unreachable and LoadCache allows it. The
// node is then as one that has lost the store while it ran (P4), and stays so until AdmitStore.
func (c *Core) StartWithoutStore() {
	c.assume(c.view.unchecked.identity)
	c.storeWithheld.Store(true)
	c.log.Warn("the store is unreachable; serving the links that were saved at exit")
	c.runInBackground()
	c.running.Go(func() { c.pool.Run(c.life) })
}

// assume lets the node serve under an identity that its first sync has yet to read.
func (c *Core) assume(identity store.Identity) {
	c.view.Lock()
	defer c.view.Unlock()
	c.view.identity, c.view.permutation, c.view.identified = identity, codes.NewPermutation(identity.Secret), false
	c.identityAssumed.Store(true)
}

// AdmitStore lets a node that started without its store use it, and waits until it has. It fails if
// that is another store, as the node has joined its ring under the saved one's name.
func (c *Core) AdmitStore() error {
	assumed := c.StoreID()
	c.storeWithheld.Store(false)
	for c.identityAssumed.Load() {
		if !retry.Sleep(c.life, maxLag) {
			return c.life.Err()
		}
	}
	if c.StoreID() != assumed {
		return errors.New("the keyspace has been replaced since the cache was saved: start the node again")
	}
	return nil
}
