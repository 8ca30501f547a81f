package search

import (
	"regexp"
	"slices"
	"strings"

	"hopring/internal/choices"
	"hopring/store"
)

// maxQueryTerms is as many as the index is asked for. Matches checks the rest.
const maxQueryTerms = 8

// A Query selects the links that meet all of its conditions.
type Query struct {
	// Owner is empty for everyone's links, and Namespace nil for every domain's.
	Owner     string
	Namespace *string
	// Hosts are spelled as hostname.OfURL does, and include their subdomains.
	Hosts []string
	Tags  []string
	// Prefix keeps only aliases that start with it.
	Prefix string
	words  []word
}

var condition = regexp.MustCompile(`(?i)(?:^|\s)(tag|host):(?:"((?:[^"]|"")*)"|(\S+))`)

// TagCondition spells a tag for Split. Within quotes, a quote is doubled.
func TagCondition(tag string) string {
	if strings.ContainsAny(tag, ` "`) {
		return `tag:"` + strings.ReplaceAll(tag, `"`, `""`) + `"`
	}
	return "tag:" + tag
}

// Split takes conditions such as tag:print, tag:"two words" and host:example.com out of a search box's text.
func Split(text string) (rest string, tags, hosts []string) {
	for _, m := range condition.FindAllStringSubmatch(text, -1) {
		if value := strings.ReplaceAll(m[2], `""`, `"`) + m[3]; strings.EqualFold(m[1], "tag") {
			tags = append(tags, value)
		} else {
			hosts = append(hosts, value)
		}
	}
	return strings.TrimSpace(condition.ReplaceAllString(text, " ")), tags, hosts
}

// AddWords requires the words of a text, and reports whether it has any.
func (q *Query) AddWords(text string) bool {
	had := len(q.words)
	q.words = appendWords(q.words, readable(text))
	return len(q.words) > had
}

// Terms returns some that every match has. The longest words go first, as they tend to be the rarest.
// There may be none, as for one letter of a script that is indexed in pairs.
func (q Query) Terms() (terms []Term) {
	words := slices.Clone(q.words)
	for _, host := range q.Hosts {
		words = appendWords(words, readable(host))
	}
	for _, tag := range q.Tags {
		words = appendWords(words, tag)
	}
	slices.SortStableFunc(words, func(a, b word) int { return len(b.text) - len(a.text) })
	for _, term := range appendTerms(nil, words) {
		if len(terms) < maxQueryTerms && !slices.Contains(terms, term) {
			terms = append(terms, term)
		}
	}
	if q.Owner != "" {
		terms = append(terms, ownerTerm(q.Owner))
	}
	if q.Namespace != nil && *q.Namespace != "" {
		terms = append(terms, domainTerm(*q.Namespace))
	}
	return terms
}

// Matches is the last word on whether a link is found. The index only spares asking it of every link.
func (q Query) Matches(link store.Link) bool {
	if !q.Admits(link) {
		return false
	}
	if len(q.words) == 0 {
		return true
	}
	has := ownWords(link)
	for _, destination := range choices.Destinations(link) {
		has = appendWords(has, readable(destination))
	}
	return all(q.words, func(want word) bool {
		return slices.ContainsFunc(has, func(w word) bool { return w == want || want.unspaced && strings.Contains(w.text, want.text) })
	})
}

// Admits is Matches without the words.
func (q Query) Admits(link store.Link) bool {
	return !link.Deleted && (q.Owner == "" || link.Owner == q.Owner) && (q.Namespace == nil || link.Namespace == *q.Namespace) &&
		(q.Prefix == "" || link.Alias && strings.HasPrefix(link.Code, q.Prefix)) &&
		all(q.Tags, func(tag string) bool { return slices.Contains(link.Tags, tag) }) &&
		all(q.Hosts, func(host string) bool {
			return slices.ContainsFunc(choices.Destinations(link), func(destination string) bool {
				return strings.HasSuffix("."+hostOf(destination), "."+host)
			})
		})
}

func all[T any](list []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !holds(item) })
}
