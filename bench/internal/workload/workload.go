// Package workload decides what each request asks for, and whether its answer is right.
package workload

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
)

// Pattern says which links are asked for.
type Pattern int

// The patterns.
const (
	Uniform Pattern = iota
	Zipf
	Viral // one link takes viralShare of the requests, and the rest are uniform
	Flood // unknown codes alone
	Replay
	// Cycle asks for every link in turn with three requests of four, and follows Zipf with the
	// fourth. Any link that drops out of a cache is thus missed within a known time.
	Cycle
	// First asks for each link in turn.
	First
)

const viralShare = 0.9

// Options shape a workload.
type Options struct {
	Pattern      Pattern
	Seed         uint64
	ZipfExponent float64
	// ReadsPerWrite is 0 for no writes. Writes are creates and edits by turns.
	ReadsPerWrite int
	Key           string
	Trace         []Click
	// Headers go with every visit.
	Headers http.Header
	// Domain is the added domain that writes go to, in ASCII.
	Domain string
}

// Workload is safe for concurrent use. It remembers its edits, so one value serves all the phases
// of a run.
type Workload struct {
	opts    Options
	links   []entry
	clicks  []Request
	zipf    zipf
	visitor visitor
	// browser is the own headers of a visit that is not from a trace.
	browser string
	// editMark is appended to a destination by this run's edits, followed by the edit's number.
	editMark string
	// fresh holds links that were just created, each for the next read to ask for.
	fresh chan *entry
}

// New returns a workload over links, of which the first are the hottest.
func New(links []Link, opts Options) (*Workload, error) {
	w := &Workload{
		opts:     opts,
		links:    make([]entry, len(links)),
		zipf:     newZipf(len(links), opts.ZipfExponent),
		editMark: fmt.Sprintf("%s%08x.", anyEditMark, rand.Uint32()),
		fresh:    make(chan *entry, 1024),
	}
	w.visitor = newVisitor(opts.Headers)
	w.browser = w.visitor.own("User-Agent", BrowserAgent)
	byTraceCode := map[string]*entry{}
	for i, l := range links {
		if opts.ReadsPerWrite > 0 && !strings.HasPrefix(l.LongURL, ownPrefix) {
			return nil, fmt.Errorf("this workload edits its links, and the harness did not seed %q: use another --links-file or --workload", l.Code)
		}
		w.links[i].path, w.links[i].destination = l.Path(), l.LongURL
		if opts.Pattern == Replay {
			byTraceCode[l.traceCode()] = &w.links[i]
		}
	}
	for _, c := range opts.Trace {
		link := byTraceCode[c.Code]
		if link == nil {
			return nil, fmt.Errorf("the trace's code %q is not in --links-file: name a new file to have it seeded", c.Code)
		}
		w.clicks = append(w.clicks, Request{link: link, headers: w.visitor.own("User-Agent", c.UserAgent) + w.visitor.own("Referer", c.Referrer)})
	}
	return w, nil
}

type action uint8

const (
	visit action = iota
	guess
	create
	edit
)

// Request is one planned request. It must be given to Check, or to Abandon if it gets no answer.
type Request struct {
	action  action
	link    *entry
	headers string
	// n is the guessed code, the number of the new link, or the number of the edit.
	n uint64
}

// IsWrite reports whether the request creates or edits a link.
func (r Request) IsWrite() bool { return r.action >= create }

// Visit returns a read of the ith link.
func (w *Workload) Visit(i uint64) Request {
	return Request{link: &w.links[i%uint64(len(w.links))], headers: w.browser}
}

// Next returns the ith request of the workload.
func (w *Workload) Next(i uint64) Request {
	d := newDice(w.opts.Seed, i)
	if period := uint64(w.opts.ReadsPerWrite) + 1; period > 1 && i%period == period-1 {
		if i/period%2 == 0 {
			return Request{action: create, n: uint64(len(w.links)) + i/period/2}
		}
		// Hot links are edited, as they are the ones that caches hold and reads would find stale.
		link := &w.links[w.zipf.draw(&d)]
		if n, ok := link.beginEdit(); ok {
			return Request{action: edit, link: link, n: n}
		}
	}
	if w.opts.Pattern == Cycle && i%4 != 3 {
		return w.Visit(i - i/4)
	}
	select {
	case link := <-w.fresh:
		return Request{link: link, headers: w.browser}
	default:
	}
	switch w.opts.Pattern {
	case Replay:
		return w.clicks[i%uint64(len(w.clicks))]
	case First:
		return w.Visit(i)
	case Flood:
		return Request{action: guess, n: d.roll(), headers: w.browser}
	case Zipf, Cycle:
		return w.Visit(uint64(w.zipf.draw(&d)))
	case Viral:
		if d.fraction() < viralShare {
			return w.Visit(0)
		}
	}
	return w.Visit(uint64(d.below(len(w.links))))
}

// Append appends the request's bytes, as sent to host.
func (w *Workload) Append(dst []byte, r Request, host string) []byte {
	if dst = r.appendTarget(dst); r.action == edit && w.opts.Domain != "" {
		dst = append(append(dst, "?domain="...), w.opts.Domain...)
	}
	dst = append(dst, " HTTP/1.1\r\nHost: "...)
	if !r.IsWrite() {
		return w.visitor.appendHeaders(dst, host, r.headers)
	}
	destination := Destination(r.n)
	if r.action == edit {
		destination = r.link.destination + w.editMark + strconv.FormatUint(r.n, 10)
	}
	body := `{"long_url":` + strconv.Quote(destination)
	if r.action == create && w.opts.Domain != "" {
		body += `,"domain":` + strconv.Quote(w.opts.Domain)
	}
	body += `}`
	return fmt.Appendf(dst, "%s\r\n%sContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", host,
		header("Authorization", strings.TrimSpace("Bearer "+w.opts.Key)), len(body), body)
}

// String gives the method and the path.
func (r Request) String() string { return string(r.appendTarget(nil)) }

func (r Request) appendTarget(dst []byte) []byte {
	const base62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	switch r.action {
	case create:
		return append(dst, "POST /api/v1/urls"...)
	case edit:
		return append(append(dst, "PATCH /api/v1/urls"...), r.link.path...)
	case guess:
		dst = append(dst, "GET /"...)
		n := r.n
		for range 7 {
			dst = append(dst, base62[n%62])
			n /= 62
		}
		return dst
	}
	return append(append(dst, "GET "...), r.link.path...)
}
