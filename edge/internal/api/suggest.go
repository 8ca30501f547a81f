package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"
	"golang.org/x/text/unicode/norm"

	"hopring/edge/internal/core"
	"hopring/edge/internal/policy/validate"
	"hopring/internal/clicks"
	"hopring/internal/fair"
	"hopring/internal/linkkey"
	"hopring/internal/search"
	"hopring/internal/wire"
	"hopring/store"
)

const (
	maxSuggestions = 20
	// A ranking reads every link's clicks, which is too much for each key that is pressed. So it is kept
	// for a while, for so many owners, and a request waits only briefly for a new one.
	rankingAge, rankingWait, rankingTimeout = time.Minute, time.Second, 30 * time.Second
	maxRankings                             = 128
)

// favourites are the aliases and tags of an owner's most clicked links, in order.
type favourites struct {
	began time.Time
	done  chan struct{}
	// earlier stands in for words until done.
	words, earlier []suggestion
}

type suggestion struct {
	tag    string
	alias  store.Key
	clicks int64
}

func (s suggestion) text() string { return s.tag + s.alias.Code }

type suggester struct {
	*statsAPI
	mu       sync.Mutex
	rankings *lru.Cache[string, *favourites]
}

func (a *statsAPI) mountSuggestions() {
	rankings, _ := lru.New[string, *favourites](maxRankings) // fails only for a size below 1
	s := &suggester{statsAPI: a, rankings: rankings}
	a.add(route{method: http.MethodGet, path: wire.SuggestionsPath, access: anyKey, class: ClassRead, query: []string{"q", "limit"}, handle: s.suggest})
}

func (s *suggester) suggest(r *Request) error {
	typed := norm.NFC.String(strings.TrimSpace(r.query("q")))
	if !utf8.ValidString(typed) || utf8.RuneCountInString(typed) > validate.MaxAlias {
		return wire.Invalidf("q", "must be text of at most %d characters", validate.MaxAlias)
	}
	limit, err := r.queryInt("limit", 8, 1, maxSuggestions)
	if err != nil {
		return err
	}
	owner := r.Caller.Owner
	if r.seesAll() {
		owner = ""
	}
	folded := search.Fold(typed)
	var found []suggestion
	for _, word := range s.ranked(r, owner) {
		if len(found) < limit && strings.HasPrefix(search.Fold(word.text()), folded) {
			found = append(found, word)
		}
	}
	if found, err = s.stillThere(r.Ctx, owner, found); err == nil && len(found) < limit {
		found, err = s.addUnranked(r.Ctx, found, owner, typed, limit)
	}
	if err != nil {
		return err
	}
	out := wire.Suggestions{Suggestions: []wire.Suggestion{}}
	for _, word := range found[:min(limit, len(found))] {
		shown := wire.Suggestion{Kind: wire.KindTag, Text: word.text(), Query: search.TagCondition(word.tag)}
		if word.tag == "" {
			shown.Kind, shown.Domain, shown.ShortURL = wire.KindAlias, s.shownDomain(word.alias), s.shortURL(word.alias)
			if shown.Query = shown.Text; word.alias.Namespace != "" {
				shown.Query = word.alias.Namespace + "/" + shown.Text
			}
		}
		out.Suggestions = append(out.Suggestions, shown)
	}
	return r.reply(http.StatusOK, out)
}

// stillThere leaves out what has gone, or gone to another owner, since the ranking was made.
func (s *suggester) stillThere(ctx context.Context, owner string, words []suggestion) ([]suggestion, error) {
	var checks errgroup.Group
	checks.SetLimit(4)
	for i, word := range words {
		checks.Go(func() error {
			q := store.ListQuery{Owner: owner, Tag: word.tag, Prefix: word.alias.Code, Namespace: word.alias.Namespace, AllNamespaces: word.tag != "", Limit: 1}
			links, _, err := s.cfg.Core.List(ctx, q)
			if len(links) == 0 || word.tag == "" && links[0].Key != word.alias {
				words[i] = suggestion{}
			}
			return err
		})
	}
	err := checks.Wait()
	return slices.DeleteFunc(words, func(word suggestion) bool { return word.text() == "" }), err
}

// addUnranked adds the tags and aliases that start with a text, whatever their clicks, the shortest first.
func (s *suggester) addUnranked(ctx context.Context, found []suggestion, owner, typed string, limit int) ([]suggestion, error) {
	tags, err := s.cfg.Core.Tags(ctx, owner, typed, limit)
	var more []suggestion
	for _, tag := range tags {
		more = append(more, suggestion{tag: tag})
	}
	// Lists of aliases heed case.
	first, size := utf8.DecodeRuneInString(typed)
	spellings := []string{typed, strings.ToLower(typed), strings.ToUpper(string(first)) + strings.ToLower(typed[size:])}
	slices.Sort(spellings)
	for _, prefix := range slices.Compact(spellings) {
		var links []store.Link
		if err == nil && typed != "" {
			links, _, err = s.cfg.Core.List(ctx, s.confine(store.ListQuery{Owner: owner, Prefix: prefix, Limit: limit}, nil))
		}
		for _, link := range links {
			more = append(more, suggestion{alias: link.Key})
		}
	}
	slices.SortStableFunc(more, func(a, b suggestion) int { return len(a.text()) - len(b.text()) })
	for _, word := range more {
		if !slices.ContainsFunc(found, func(had suggestion) bool { return had.tag == word.tag && had.alias == word.alias }) {
			found = append(found, word)
		}
	}
	return found, err
}

// ranked is empty where there are no statistics, or they are slow.
func (s *suggester) ranked(r *Request, owner string) []suggestion {
	if s.reader == nil {
		return nil
	}
	s.mu.Lock()
	latest, _ := s.rankings.Get(owner)
	if now := s.now(); latest == nil || now.Sub(latest.began) > rankingAge {
		next := &favourites{began: now, done: make(chan struct{}), earlier: latest.now()}
		latest = next
		s.rankings.Add(owner, next)
		caller := &Request{Caller: r.Caller, terms: r.terms}
		s.cfg.Core.InBackground(func(ctx context.Context) {
			defer close(next.done)
			ctx, cancel := context.WithTimeout(fair.As(ctx, fair.ClientOf(caller.detached())), rankingTimeout)
			defer cancel()
			caller.Ctx, next.words = ctx, next.earlier
			if words, err := s.rank(caller); err == nil {
				next.words = words
			}
		})
	}
	s.mu.Unlock()
	select {
	case <-latest.done:
	case <-time.After(rankingWait - s.now().Sub(latest.began)):
	}
	return latest.now()
}

func (k *favourites) now() []suggestion {
	if k == nil {
		return nil
	}
	select {
	case <-k.done:
		return k.words
	default:
		return k.earlier
	}
}

// rank goes by the last 30 days. A tag has the clicks of the ranked links that carry it.
func (s *suggester) rank(r *Request) (words []suggestion, _ error) {
	to := s.now().UTC().Truncate(day).Add(day)
	var counts []clicks.Count
	err := s.cfg.Core.InLane(r.Ctx, core.Rankings, func() (err error) {
		counts, err = s.candidates(r, &wire.TopLinks{From: to.Add(-31 * day), To: to}, clicks.Among{}, leaders)
		return err
	})
	if err != nil {
		return nil, err
	}
	tags := map[string]int64{}
	for _, count := range counts {
		link, err := s.cfg.Core.Peek(r.Ctx, linkkey.Unflatten(count.Name))
		if errors.Is(err, store.ErrNotFound) || err == nil && (link.Deleted || !r.seesAll() && link.Owner != r.Caller.Owner) {
			continue
		} else if err != nil {
			return nil, err
		}
		if link.Alias {
			words = append(words, suggestion{alias: link.Key, clicks: count.Clicks})
		}
		for _, tag := range link.Tags {
			tags[tag] += count.Clicks
		}
	}
	for tag, clicks := range tags {
		words = append(words, suggestion{tag: tag, clicks: clicks})
	}
	slices.SortFunc(words, func(a, b suggestion) int {
		return cmp.Or(cmp.Compare(b.clicks, a.clicks), cmp.Compare(a.text(), b.text()))
	})
	return words[:min(len(words), 4*leaders)], nil
}
