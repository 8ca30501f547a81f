package cassandra

import (
	"context"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"hopring/internal/search"
	"hopring/store"
)

// notedFor is how long a process trusts that a tag is listed. It is far less than backdate, so a tag
// that is in use is written again before a sweep could take it for dead.
const notedFor = time.Minute

// A tag list has the tags of one owner, or of all, by their folded spelling. It names no link.
func tagList(owner string) string { return "t" + owner }
func isTagList(list string) bool  { return strings.HasPrefix(list, tagList("")) }
func tagKey(tag string) string    { return search.Fold(tag) + "\x00" + tag }

type notedTags = lru.Cache[entry, time.Time]

func newNotedTags() *notedTags {
	tags, _ := lru.New[entry, time.Time](knownNodes) // fails only for a size below 1
	return tags
}

// noteTags starts to list a link's tags.
func (s *Store) noteTags(ctx context.Context, noted *notedTags, link store.Link) (wait func() error, _ error) {
	var due []entry
	for _, tag := range link.Tags {
		for _, owner := range slices.Compact([]string{"", link.Owner}) {
			e := entry{tagList(owner), tagKey(tag)}
			if at, _ := noted.Get(e); time.Since(at) > notedFor {
				due = append(due, e)
			}
		}
	}
	_, listed, err := s.enlist(ctx, due)
	return func() error {
		if err := listed(); err != nil {
			return err
		}
		for _, e := range due {
			noted.Add(e, time.Now())
		}
		return nil
	}, err
}

// Tags implements search.Index.
func (s inner) Tags(ctx context.Context, owner, prefix string, limit int) ([]string, error) {
	return s.sweepTags(ctx, owner, search.Fold(prefix), limit, time.Now().Add(-backdate))
}

// sweepTags returns the first tags that a link has. It removes those that none has, unless they were
// written since a time.
func (s *Store) sweepTags(ctx context.Context, owner, folded string, limit int, since time.Time) (tags []string, _ error) {
	w := walk{Store: s, prefix: folded, late: halfTime(ctx), budget: maxWalked}
	keys, err := w.first(ctx, []string{tagList(owner)}, folded, 2*limit)
	if err != nil {
		return nil, err
	}
	used := make([]string, len(keys))
	err = inParallel(ctx, len(keys), func(ctx context.Context, i int) error {
		_, tag, _ := strings.Cut(keys[i].key, "\x00")
		links, next, err := s.List(ctx, store.ListQuery{Owner: owner, Tag: tag, AllNamespaces: true, Limit: 1})
		if err != nil || len(links) > 0 || next != "" {
			used[i] = tag
			return err
		}
		return s.sweep(ctx, []slot{{keys[i].entry, keys[i].node, since}}, 1)
	})
	tags = slices.DeleteFunc(used, func(tag string) bool { return tag == "" })
	return tags[:min(limit, len(tags))], err
}
