package workload

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hopring/bench/internal/http1"
)

func newWorkload(links int, opts Options) *Workload {
	all := make([]Link, links)
	for i := range all {
		all[i] = Link{Code: fmt.Sprint(i), LongURL: Destination(uint64(i))}
	}
	w, err := New(all, opts)
	if err != nil {
		panic(err)
	}
	return w
}

func sample(w *Workload, n uint64) (requests []string) {
	for i := range n {
		r := w.Next(i)
		w.Abandon(r)
		requests = append(requests, r.String())
	}
	return requests
}

func TestTheSeedDecidesTheRequests(t *testing.T) {
	for _, opts := range []Options{{Pattern: Uniform}, {Pattern: Zipf}, {Pattern: Viral}, {Pattern: Flood}, {Pattern: Zipf, ReadsPerWrite: 3}} {
		opts.ZipfExponent = 0.99
		first, again := sample(newWorkload(100, opts), 200), sample(newWorkload(100, opts), 200)
		opts.Seed++
		if !slices.Equal(first, again) || slices.Equal(first, sample(newWorkload(100, opts), 200)) {
			t.Errorf("%+v does not follow its seed", opts)
		}
	}
}

func TestPatternsHaveTheirShares(t *testing.T) {
	const links, draws = 50, 50_000
	zipf := func(s float64) func(int) float64 {
		return func(rank int) float64 { return math.Pow(float64(rank+1), -s) }
	}
	for _, c := range []struct {
		opts   Options
		weight func(rank int) float64
	}{
		{Options{Pattern: Uniform}, zipf(0)},
		{Options{Pattern: Zipf, ZipfExponent: 0.99}, zipf(0.99)},
		{Options{Pattern: Zipf, ZipfExponent: 1}, zipf(1)},
		{Options{Pattern: Zipf, ZipfExponent: 2.5}, zipf(2.5)},
		{Options{Pattern: Viral}, func(rank int) float64 { return 0.1/links + 0.9*float64(1-min(rank, 1)) }},
	} {
		counts, total := map[string]float64{}, 0.0
		for _, r := range sample(newWorkload(links, c.opts), draws) {
			counts[r]++
		}
		for rank := range links {
			total += c.weight(rank)
		}
		for rank := range links {
			want := draws * c.weight(rank) / total
			if got := counts[fmt.Sprint("GET /", rank)]; math.Abs(got-want) > 4*math.Sqrt(want)+1 {
				t.Errorf("%+v: rank %d was drawn %v times, not about %.0f", c.opts, rank, got, want)
			}
		}
	}
}

func TestCycleMissesNoLink(t *testing.T) {
	requests := sample(newWorkload(300, Options{Pattern: Cycle, ZipfExponent: 1}), 400)
	if slices.Sort(requests); len(slices.Compact(requests)) != 300 {
		t.Error("400 requests left some of 300 links out")
	}
}

func TestAReadAllocatesNothing(t *testing.T) {
	w := newWorkload(1, Options{Pattern: Zipf, ZipfExponent: 0.99})
	buf, resp := make([]byte, 0, 1024), &http1.Response{Status: 302, Location: []byte(Destination(0))}
	if allocs := testing.AllocsPerRun(100, func() {
		r := w.Next(7)
		if buf = w.Append(buf[:0], r, "host"); w.Check(r, resp, time.Time{}, time.Time{}).Outcome != Right {
			t.Fatal("a right answer was refused")
		}
	}); allocs > 0 {
		t.Errorf("%v allocations", allocs)
	}
}

// editor drives the edits of one link, and reads it.
type editor struct {
	*Workload
	origin time.Time
}

func newEditor() editor {
	return editor{newWorkload(1, Options{ZipfExponent: 1, ReadsPerWrite: 1}), time.Now()}
}

// begin returns an edit, and the destination that it carries on the wire.
func (e editor) begin(t rapid.TB) (Request, string) {
	r := e.Next(3)
	req, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(e.Append(nil, r, "host"))))
	var body Link
	if err != nil || req.Method != http.MethodPatch || json.NewDecoder(req.Body).Decode(&body) != nil {
		t.Fatalf("not an edit: %v, %v", r, err)
	}
	return r, body.LongURL
}

func (e editor) answer(r Request, status int, location string, at time.Duration) Outcome {
	when := e.origin.Add(at)
	return e.Check(r, &http1.Response{Status: status, Location: []byte(location)}, when, when).Outcome
}

func TestJudgesAnswers(t *testing.T) {
	e, original := newEditor(), Destination(0)
	r, lost := e.begin(t)
	if e.Next(3).IsWrite() {
		t.Error("two edits of one link were in flight")
	}
	e.answer(r, 503, "", 0)
	r, second := e.begin(t)
	e.answer(r, 200, "", 10*time.Second)
	r, third := e.begin(t)
	e.answer(r, 200, "", 20*time.Second)

	for _, c := range []struct {
		status   int
		location string
		at       time.Duration
		want     Outcome
	}{
		{302, original, 11 * time.Second, Right},
		{302, original, 11*time.Second + 1, Stale},
		{302, original + "?edit=anotherrun.9", 5 * time.Second, Right},
		{302, original + "?edit=anotherrun.9", 12 * time.Second, Stale},
		{308, second, 21 * time.Second, Right},
		{302, second, 22 * time.Second, Stale},
		{302, third, time.Hour, Right},
		{302, lost, time.Hour, Right},
		{302, third + "0", 0, WrongDestination},
		{302, original + "/", 0, WrongDestination},
		{302, Destination(1), 0, WrongDestination},
		{302, "", 0, WrongDestination},
		{404, "", 0, False404},
		{410, "", 0, False404},
		{503, "", 0, BadStatus},
		{200, third, 0, BadStatus},
	} {
		if got := e.answer(e.Visit(0), c.status, c.location, c.at); got != c.want {
			t.Errorf("%d %q at %v: got outcome %d, want %d", c.status, c.location, c.at, got, c.want)
		}
	}
}

// A correct server shows any destination that its row held during the last second. An edit that it
// did not acknowledge may land at any later time.
func TestNeverAccusesACorrectServer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		type held struct {
			destination string
			until       time.Duration
		}
		e, now, row := newEditor(), time.Duration(0), Destination(0)
		var past []held
		var limbo []string
		apply := func(destination string) { past, row = append(past, held{row, now}), destination }
		wait := func(t *rapid.T) { now += time.Duration(rapid.IntRange(0, 1500).Draw(t, "ms")) * time.Millisecond }
		t.Repeat(map[string]func(*rapid.T){
			"wait": wait,
			"edit": func(t *rapid.T) {
				r, destination := e.begin(t)
				apply(destination)
				wait(t)
				e.answer(r, 200, "", now)
			},
			"time out": func(t *rapid.T) {
				r, destination := e.begin(t)
				e.Abandon(r)
				limbo = append(limbo, destination)
			},
			"land late": func(t *rapid.T) {
				if len(limbo) > 0 {
					apply(limbo[0])
					limbo = limbo[1:]
				}
			},
			"": func(t *rapid.T) {
				for _, h := range append(past, held{row, now}) {
					if got := e.answer(e.Visit(0), 302, h.destination, now); now-h.until <= StaleAfter && got != Right {
						t.Fatalf("%+v at %v: outcome %d", h, now, got)
					}
				}
			},
		})
	})
}

func TestEditsOnlyItsOwnLinks(t *testing.T) {
	if _, err := New([]Link{{Code: "poster", LongURL: "https://example.org/"}}, Options{ReadsPerWrite: 100}); err == nil {
		t.Error("somebody's real link would be edited")
	}
}
