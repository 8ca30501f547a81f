package workload

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Click is one line of a trace.
type Click struct {
	// Time is in seconds from any origin.
	Time      float64 `json:"time"`
	Code      string  `json:"code"`
	LongURL   string  `json:"long_url"`
	UserAgent string  `json:"user_agent"`
	Referrer  string  `json:"referrer"`
}

func (c Click) sendable() bool { return httpguts.ValidHeaderFieldValue(c.UserAgent + c.Referrer) }

// A Trace is a file of clicks, or the redirects in an access log.
type Trace struct {
	Clicks []Click
	// Skipped counts the lines of a log that are left out.
	Skipped int
	isLog   bool
}

// ReadTrace reads a file of clicks, hopring's access log or a combined log.
func ReadTrace(path string) (Trace, error) {
	var t Trace
	add, combined := t.addClick, false
	err := readLines(path, func(text string) error {
		if t.Clicks == nil && !t.isLog {
			if combined = !strings.HasPrefix(text, "{"); combined {
				add, t.isLog = t.logReader(parseCombined), true
			} else if isOwnLog(text) {
				add, t.isLog = t.logReader(parseOwnLog), true
			}
		}
		return add(text)
	})
	if err == nil && t.Clicks == nil {
		err = fmt.Errorf("%s has no GET that was answered with a redirect", path)
	}
	if combined {
		t.spread()
	}
	return t, err
}

func (t *Trace) addClick(text string) error {
	var c Click
	switch err := decode(text, &c); {
	case err != nil:
		return err
	case c.Code == "":
		return errors.New(`"code" is required`)
	case !c.sendable():
		return errors.New("a header cannot carry the control character in the user agent or referrer")
	}
	t.Clicks = append(t.Clicks, c)
	return nil
}

// logReader forgives one bad line at the end, as a log may be copied while it is written.
func (t *Trace) logReader(parse func(string) (logged, error)) func(string) error {
	var cut error
	return func(text string) error {
		if cut != nil {
			return fmt.Errorf("in the line before this one: %w", cut)
		}
		request, err := parse(text)
		if cut = err; err != nil && t.Clicks == nil {
			return err
		}
		if c, ok := request.click(); ok {
			t.Clicks = append(t.Clicks, c)
		} else {
			t.Skipped++
		}
		return nil
	}
}

// Sort puts the clicks in the order of their times.
func (t *Trace) Sort() {
	slices.SortStableFunc(t.Clicks, func(a, b Click) int { return cmp.Compare(a.Time, b.Time) })
}

// spread spaces the clicks of each whole second out, or they would be replayed as one burst.
func (t *Trace) spread() {
	t.Sort()
	for rest := t.Clicks; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(c Click) bool { return c.Time != rest[0].Time })
		if n < 0 {
			n = len(rest)
		}
		for i := range n {
			rest[i].Time += float64(i) / float64(n)
		}
		rest = rest[n:]
	}
}

// Links lists the links that the trace needs, without codes, as they are yet to be created.
func (t *Trace) Links() []Link {
	var links []Link
	seen := map[string]bool{}
	for _, c := range t.Clicks {
		if !seen[c.Code] {
			seen[c.Code] = true
			links = append(links, Link{TraceCode: c.Code, LongURL: cmp.Or(c.LongURL, Destination(uint64(len(links))))})
		}
	}
	return links
}

// Narrow leaves out a log's visits to other links than these, since links are deleted and expire.
// If that would leave nothing, the files do not belong together, and New will say so.
func (t *Trace) Narrow(links []Link) {
	if !t.isLog {
		return
	}
	known := map[string]bool{}
	for _, l := range links {
		known[l.traceCode()] = true
	}
	if slices.ContainsFunc(t.Clicks, func(c Click) bool { return known[c.Code] }) {
		all := len(t.Clicks)
		t.Clicks = slices.DeleteFunc(t.Clicks, func(c Click) bool { return !known[c.Code] })
		t.Skipped += all - len(t.Clicks)
	}
}

func (l Link) traceCode() string { return cmp.Or(l.TraceCode, l.Code) }
