package embedded

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"

	bolt "go.etcd.io/bbolt"
	"google.golang.org/protobuf/encoding/protowire"

	"hopring/internal/search"
	"hopring/store"
)

var (
	// an entry's number; its link's key, as a text, and then its terms
	entriesBucket = bucket{name: "search-entries", appended: true}
	// a slice and a block; that slice of the block's summary
	summariesBucket = bucket{name: "search-summaries", appended: true}
	// This one is small enough to lie in the page that every commit writes anyway.
	indexStateBucket = bucket{name: "search-state"}

	lastEntryKey = []byte("last")
	// signedKey has the last commit of a release that keeps the index.
	signedKey = []byte("signed")
	// buildKey is there while links may be missing, and has the key from which the build goes on.
	buildKey = []byte("build")
)

const (
	// entryField is far beyond a link's own fields, so other releases keep it as one that they do not know.
	entryField = 1000
	// buildStep bounds how long other writes wait for a build.
	buildStep = 1024
)

func appendEntryNumber(record []byte, entry uint64) []byte {
	if entry == 0 {
		return record
	}
	return protowire.AppendVarint(protowire.AppendTag(record, entryField, protowire.VarintType), entry)
}

// cutEntryNumber takes fields that decode has checked.
func cutEntryNumber(fields []byte) (entry uint64, rest []byte) {
	for len(fields) > 0 {
		number, _, length := protowire.ConsumeField(fields)
		if _, _, tag := protowire.ConsumeTag(fields); number == entryField {
			entry, _ = protowire.ConsumeVarint(fields[tag:])
		} else {
			rest = append(rest, fields[:length]...)
		}
		fields = fields[length:]
	}
	return entry, rest
}

func indexNumber(tx *bolt.Tx, key []byte) (uint64, error) {
	value, err := indexStateBucket.get(tx, key)
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return binary.BigEndian.Uint64(value), nil
}

// missedCommits reports whether a release without the index has written since the index was last kept.
func missedCommits(tx *bolt.Tx, last int) (bool, error) {
	signed, err := indexNumber(tx, signedKey)
	return signed != uint64(last) && tx.Bucket([]byte(linksBucket.name)) != nil, err
}

// signCommit begins every write. It calls for a build if the commit before was another release's.
func signCommit(tx *bolt.Tx) error {
	missed, err := missedCommits(tx, tx.ID()-1)
	if err == nil && missed {
		err = indexStateBucket.put(tx, buildKey, nil)
	}
	if err != nil {
		return err
	}
	return indexStateBucket.put(tx, signedKey, appendNumber(nil, uint64(tx.ID())))
}

// checkIndex returns search.ErrNoIndex if links may be missing from it.
func checkIndex(tx *bolt.Tx) error {
	missed, err := missedCommits(tx, tx.ID())
	if err != nil {
		return err
	}
	if _, err := indexStateBucket.get(tx, buildKey); missed || !errors.Is(err, store.ErrNotFound) {
		return errors.Join(search.ErrNoIndex, err)
	}
	return nil
}

// putEntry returns the number of an entry with a link's terms, which is old if that has them. A deleted
// link has none.
func putEntry(tx *bolt.Tx, old uint64, key []byte, link store.Link) (uint64, error) {
	lasting, fading := search.TermsOf(link)
	value := append(append(protowire.AppendBytes(nil, key), lasting...), fading...)
	if old != 0 {
		held, err := entriesBucket.get(tx, appendNumber(nil, old))
		if err == nil && bytes.Equal(held, value) {
			return old, nil
		} else if err == nil {
			err = entriesBucket.delete(tx, appendNumber(nil, old))
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return 0, err
		}
	}
	last, err := indexNumber(tx, lastEntryKey)
	if err != nil || link.Deleted {
		return 0, err
	}
	number := appendNumber(nil, last+1)
	if err := errors.Join(entriesBucket.put(tx, number, value), indexStateBucket.put(tx, lastEntryKey, number)); err != nil {
		return 0, err
	}
	if (last+2)%search.BlockEntries == 0 {
		err = sealBlock(tx, last/search.BlockEntries)
	}
	return last + 1, err
}

func parseEntry(value []byte) (linkKey []byte, terms search.Terms) {
	linkKey, n := protowire.ConsumeBytes(value)
	return linkKey, value[max(n, 0):]
}

func sealBlock(tx *bolt.Tx, block uint64) error {
	summary := search.Summary{Block: block}
	for r, err := range entriesBucket.from(tx, appendNumber(nil, block*search.BlockEntries)) {
		if err != nil {
			return err
		}
		_, terms := parseEntry(r.value)
		summary.Add(int(binary.BigEndian.Uint64(r.key)%search.BlockEntries), terms)
	}
	for slice := range search.Slices {
		if err := summariesBucket.put(tx, appendNumber([]byte{byte(slice)}, block), summary.Encode(slice)); err != nil {
			return err
		}
	}
	return nil
}

// BuildIndex implements search.Index.
func (s inner) BuildIndex(ctx context.Context) error {
	for {
		_, err := view(ctx, s.Store, func(tx *bolt.Tx) (any, error) { return nil, checkIndex(tx) })
		if errors.Is(err, search.ErrNoIndex) {
			if err = s.update(ctx, buildSome); err == nil {
				continue
			}
		}
		return err
	}
}

func buildSome(tx *bolt.Tx) error {
	from, err := indexStateBucket.get(tx, buildKey)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	var links []storedLink
	for r, err := range linksBucket.from(tx, from) {
		var l storedLink
		if err == nil {
			l, err = parseLink(r)
		}
		if err != nil {
			return err
		}
		if links = append(links, l); len(links) > buildStep {
			break
		}
	}
	for _, l := range links {
		key := appendLinkKey(nil, l.Key)
		entry, err := putEntry(tx, l.entry, key, l.Link)
		if err == nil && entry != l.entry {
			err = putRow(tx, key, storedLink{l.Link, l.unknown, entry})
		}
		if err != nil {
			return err
		}
	}
	if len(links) <= buildStep {
		return indexStateBucket.delete(tx, buildKey)
	}
	return indexStateBucket.put(tx, buildKey, appendLinkKey(nil, links[buildStep].Key))
}
