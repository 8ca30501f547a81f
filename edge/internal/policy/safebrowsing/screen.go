package safebrowsing

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"hopring/edge/internal/core/stops"
	"hopring/internal/choices"
	"hopring/internal/wire"
	"hopring/store"
)

const (
	// screenPatience is the longest that a write waits for the service.
	screenPatience = 2 * time.Second
	// crowded is half of the verdicts that fit. The rest is kept for links that exist already, since anyone
	// who may create links can make up any number of URLs on a listed site.
	crowded = 75_000
)

// Screen checks the destinations of a link that is about to be written, and flags those that are listed.
// It fails only for a listed one that it cannot flag. Otherwise the caller must call written before it
// answers: with the stored link, or with none if the write has failed or its outcome is unknown.
func (c *Checker) Screen(ctx context.Context, link store.Link) (written func(store.Link), _ error) {
	urls := destinations(link)
	if len(urls) == 0 {
		return func(store.Link) {}, nil
	}
	lists := c.lists.Load()
	verdicts, unanswered := c.check(ctx, lists, urls, screenPatience)
	if err := c.flagNew(ctx, verdicts); err != nil {
		return nil, err
	}
	switch {
	case len(verdicts) > 0:
		c.metrics.flagged.Inc()
	case unanswered != nil:
		c.metrics.deferred.Inc()
	default:
		c.metrics.clear.Inc()
	}
	if unanswered != nil {
		c.debt.incur() // in case the node dies just after the write
	}
	return func(stored store.Link) {
		c.screened.Store(true)
		untold := c.tell(ctx, stored)
		// A sweep that began before the write may not have seen it.
		if unanswered != nil || untold != nil || c.lists.Load().Growth != lists.Growth {
			c.debt.incur()
		}
	}, nil
}

func (c *Checker) flagNew(ctx context.Context, verdicts []stops.Verdict) error {
	verdicts = slices.DeleteFunc(slices.Clone(verdicts), func(v stops.Verdict) bool {
		known, _ := c.core.Stops().Verdict(v.Destination)
		return known.Threats != 0
	})
	if len(verdicts) == 0 {
		return nil
	}
	err := stops.ErrFull
	if c.core.Stops().Len(stops.Verdicts) < crowded {
		err = c.core.Flag(ctx, verdicts...)
	}
	listed := "Google Safe Browsing lists a destination for " + strings.Join(verdicts[0].Threats.Names(), " and ")
	if errors.Is(err, stops.ErrFull) {
		return wire.Problemf(http.StatusConflict, "%s, and too many are flagged already to take another", listed)
	} else if p, ok := errors.AsType[*wire.Problem](err); ok {
		return wire.Problemf(p.Status, "%s, and it cannot be flagged: %s", listed, p.Detail)
	} else if err != nil {
		c.log.Debug("could not store a verdict", "error", err)
		return wire.Problemf(http.StatusServiceUnavailable, "%s, and the store did not take the flag, so the link was not written; try again", listed)
	}
	return nil
}

func destinations(links ...store.Link) (urls []string) {
	for _, link := range links {
		urls = append(urls, choices.Destinations(link)...)
	}
	slices.Sort(urls)
	return slices.Compact(urls)
}

// check returns the verdicts on those of the destinations that are listed. With an error, others may be too.
func (c *Checker) check(ctx context.Context, lists *snapshot, urls []string, patience time.Duration) (verdicts []stops.Verdict, _ error) {
	if !lists.loaded() {
		return nil, errNoLists
	}
	var suspects []string
	var hits []hash
	for _, url := range urls {
		if found := lists.hits(hashesOf(url)); len(found) > 0 {
			suspects, hits = append(suspects, url), append(hits, found...)
		}
	}
	found, err := c.searcher.lookUp(ctx, hits, patience)
	for _, url := range suspects {
		hashes := hashesOf(url)
		if threats, _ := found.judge(hashes); threats != 0 {
			verdicts = append(verdicts, stops.Verdict{Destination: stops.DigestOf([]byte(url)), Threats: threats, Memo: memoOf(hashes, found)})
		}
	}
	return verdicts, err
}

// memoOf keeps the hashes that are listed, and then as many others as fit. So a verdict holds without a
// gap when Google widens a page's entry to its whole site.
func memoOf(hashes []hash, found answers) string {
	var listed, others []byte
	for _, h := range hashes {
		if found[h.prefix()].threats[h] != 0 {
			listed = append(listed, h[:]...)
		} else {
			others = append(others, h[:]...)
		}
	}
	memo := append(listed, others...)
	return string(memo[:min(len(memo), stops.MaxMemo)])
}

func hashesIn(memo string) (hashes []hash) {
	for ; len(memo) >= len(hash{}); memo = memo[len(hash{}):] {
		hashes = append(hashes, hash([]byte(memo)))
	}
	return hashes
}
