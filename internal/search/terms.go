package search

import (
	"encoding/binary"
	"slices"
	"unicode"

	"github.com/cespare/xxhash/v2"

	"hopring/internal/choices"
	"hopring/internal/hostname"
	"hopring/store"
)

// maxDestinationTerms bounds what a link's destinations add to the index, beyond their hosts.
const maxDestinationTerms = 200

// A Term is the hash of a word. How words and terms are made is part of the stored format.
type Term uint32

// Terms are four bytes each, in order and each once.
type Terms []byte

func termOf(text string) Term { return Term(xxhash.Sum64String(text)) }

// No word has a space.
func ownerTerm(owner string) Term      { return termOf("owner " + owner) }
func domainTerm(namespace string) Term { return termOf("domain " + namespace) }

// appendTerms gives a part of an unspaced word only terms that the whole has too.
func appendTerms(terms []Term, words []word) []Term {
	for _, w := range words {
		if !w.unspaced {
			terms = append(terms, termOf(w.text))
			continue
		}
		last := ""
		for _, r := range w.text {
			if unicode.In(r, dense...) {
				terms, last = append(terms, termOf(string(r))), ""
				continue
			}
			if last != "" {
				terms = append(terms, termOf(last+string(r)))
			}
			last = string(r)
		}
	}
	return terms
}

// ownWords are those that outlast a link's expiry. A generated code on the default domain needs no
// index, as it can be read.
func ownWords(link store.Link) (words []word) {
	if link.Alias || link.Namespace != "" {
		words = appendWords(words, link.Code)
	}
	if link.Alias {
		words = appendWords(words, apart(link.Code))
	}
	for _, tag := range link.Tags {
		words = appendWords(words, tag)
	}
	return appendWords(words, link.Title)
}

func hostOf(destination string) string { return string(hostname.OfURL(nil, []byte(destination))) }

func appendDestinationTerms(terms []Term, destinations ...string) []Term {
	var rest []Term
	for _, destination := range destinations {
		if destination != "" {
			terms = appendTerms(terms, appendWords(nil, readable(hostOf(destination))))
		}
		if len(rest) < maxDestinationTerms {
			rest = appendTerms(rest, appendWords(nil, readable(destination)))
		}
	}
	return append(terms, rest[:min(len(rest), maxDestinationTerms)]...)
}

// TermsOf returns a link's terms. The fading ones must go when its destinations do. A deleted link has none.
func TermsOf(link store.Link) (lasting, fading Terms) {
	if link.Deleted {
		return nil, nil
	}
	own := appendTerms([]Term{ownerTerm(link.Owner)}, ownWords(link))
	if link.Namespace != "" {
		own = append(own, domainTerm(link.Namespace))
	}
	return pack(appendDestinationTerms(own, link.FallbackURL)), pack(appendDestinationTerms(nil, choices.URLs(link)...))
}

func pack(terms []Term) Terms {
	slices.Sort(terms)
	packed := make(Terms, 0, 4*len(terms))
	for _, term := range slices.Compact(terms) {
		packed = binary.BigEndian.AppendUint32(packed, uint32(term))
	}
	return packed
}

func (t Terms) each(yield func(Term) bool) {
	for ; len(t) >= 4 && yield(Term(binary.BigEndian.Uint32(t))); t = t[4:] {
	}
}

// HasAll reports whether each of the wanted terms is in one of the sets.
func HasAll(wanted []Term, sets ...Terms) bool {
next:
	for _, want := range wanted {
		for _, set := range sets {
			for term := range set.each {
				if term == want {
					continue next
				}
			}
		}
		return false
	}
	return true
}
