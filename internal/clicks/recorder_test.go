package clicks_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/valyala/fasthttp"

	"hopring/internal/clicks"
	"hopring/internal/testkit/testclicks"
)

const firefox = "User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:127.0) Gecko/20100101 Firefox/127.0\r\n"

// A sink describes the last click, and fails on cue. It is full at 1,000 clicks of 1 KiB each.
type sink struct {
	last  string
	added int
	down  atomic.Bool
	// stall, if set, holds up Add until it is closed.
	stall chan struct{}
}

func (s *sink) Add(c *clicks.Click) bool {
	if s.stall != nil {
		<-s.stall
	}
	if len(c.Key) > 1 {
		s.last = fmt.Sprintf("%s bot=%v country=%s referrer=%s", c.Key, c.Bot, strings.Trim(string(c.Country[:]), "\x00"), c.Referrer)
	}
	s.added++
	return s.added == 1000
}

func (s *sink) Seal(func()) clicks.Batch {
	defer func() { s.added = 0 }()
	return clicks.Batch{Clicks: s.added, Bytes: s.added << 10, Deliver: func(context.Context) error {
		if s.down.Load() {
			return errors.New("down")
		}
		return nil
	}}
}

// start's proxy is whoever sends a Via header, and its client is in Client.
func start(t testing.TB, s *sink) *clicks.Recorder {
	geo, err := clicks.ParseGeo(testclicks.GeoDatabase(t, map[string]string{"203.0.113.0/24": "SE", "2001:db8::/32": "BT"}))
	if err != nil {
		t.Fatal(err)
	}
	addrs := map[string]netip.Addr{}
	for _, text := range []string{"203.0.113.9", "2001:db8::1", "192.0.2.1"} {
		addrs[text] = netip.MustParseAddr(text)
	}
	return clicks.Start(clicks.Config{
		Sink: s, Flush: 10 * time.Second, Now: time.Now, Log: slog.New(slog.DiscardHandler),
		CountryHeader: "CF-IPCountry", Geo: func() *clicks.Geo { return geo },
		FromProxy: func(ctx *fasthttp.RequestCtx) bool { return ctx.Request.Header.Peek("Via") != nil },
		Client:    func(ctx *fasthttp.RequestCtx) netip.Addr { return addrs[string(ctx.Request.Header.Peek("Client"))] },
	})
}

func request(t testing.TB, method, headers string) *fasthttp.RequestCtx {
	ctx := new(fasthttp.RequestCtx)
	testclicks.ReadRequest(t, ctx, method, headers)
	return ctx
}

func TestWhatARequestCountsAs(t *testing.T) {
	const plain = "bot=false country= referrer="
	for _, test := range []struct{ method, headers, want string }{
		{"GET", firefox + "Accept: */*", plain},
		{"HEAD", firefox + "Accept: */*", ""},
		{"GET", firefox + "Sec-Purpose: prefetch;prerender", ""},
		{"GET", firefox + "purpose:Prefetch", ""},
		{"GET", firefox + "X-Purpose: preview", ""},
		{"GET", firefox + "X-Moz: prefetch", ""},
		{"GET", firefox + "Cookie: a=Purpose: prefetch\r\nSec-Purposes: prefetch", plain},
		{"GET", "User-Agent: Twitterbot/1.0", "bot=true country= referrer="},
		{"GET", firefox + "referer: HTTPS://News.Example:8443/a?b=//c", plain + "news.example"},
		{"GET", firefox + "Referer: http://t.co?x=/y", plain + "t.co"},
		{"GET", firefox + "Referer: android-app://com.slack/", plain + "com.slack"},
		{"GET", firefox + "Referer: https://user:password@a.example/", plain + "other"},
		{"GET", firefox + "Referer: https://<script>/", plain + "other"},
		{"GET", firefox + "Referer: https://" + strings.Repeat("a", 300), plain + "other"},
		{"GET", firefox + "Client: 203.0.113.9", "bot=false country=SE referrer="},
		{"GET", firefox + "Client: 2001:db8::1", "bot=false country=BT referrer="},
		{"GET", firefox + "Client: 192.0.2.1", plain},
		{"GET", firefox + "Cf-Ipcountry: GB", plain},
		{"GET", firefox + "Via: p\r\nCf-Ipcountry: gb\r\nClient: 203.0.113.9", "bot=false country=GB referrer="},
		{"GET", firefox + "Via: p\r\nCf-Ipcountry: XX\r\nClient: 203.0.113.9", "bot=false country=SE referrer="},
		{"GET", firefox + "Via: p\r\nCf-Ipcountry: T1", plain},
	} {
		s := new(sink)
		r := start(t, s)
		r.Record(request(t, test.method, test.headers), []byte("茶"), clicks.Decided{})
		r.Close(t.Context())
		if got := strings.TrimPrefix(s.last, "茶 "); got != test.want {
			t.Errorf("%s with %q: got %q, want %q", test.method, test.headers, got, test.want)
		}
	}
}

func TestRecordAllocatesNothing(t *testing.T) {
	r := start(t, new(sink))
	defer r.Close(t.Context())
	ctx := request(t, "GET", firefox+"Referer: https://t.co/x\r\nCookie: a=b\r\nClient: 203.0.113.9")
	var n byte
	if allocs := testing.AllocsPerRun(200, func() {
		n++
		ctx.Request.Header.UserAgent()[0] = n // a new agent each time
		r.Record(ctx, []byte("a"), clicks.Decided{})
	}); allocs > 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func record(t *testing.T, r *clicks.Recorder, n int) {
	ctx := request(t, "GET", "Referer: https://t.co/")
	for range n {
		r.Record(ctx, []byte("a"), clicks.Decided{})
	}
}

func expect(t *testing.T, r *clicks.Recorder, when string, delivered, waiting, dropped int64) {
	t.Helper()
	synctest.Wait()
	if got := r.Counters(); got.Delivered != delivered || got.Waiting != waiting || got.Dropped != dropped {
		t.Fatalf("%s: got %+v, want %d delivered, %d waiting and %d dropped", when, got, delivered, waiting, dropped)
	}
}

func TestClicksLeaveOnTimeAndOnClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, new(sink))
		for round := range int64(5) {
			record(t, r, 3)
			time.Sleep(10 * time.Second)
			expect(t, r, "after a flush interval", 3*round+3, 0, 0)
		}
		var requests sync.WaitGroup
		for range 4 {
			requests.Go(func() { record(t, r, 1100) })
		}
		requests.Wait()
		r.Close(t.Context())
		expect(t, r, "after closing", 4415, 0, 0)
	})
}

func TestAnOutageKeepsWhatFitsAndCountsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := new(sink)
		s.down.Store(true)
		r := start(t, s)
		record(t, r, 12_000)
		time.Sleep(time.Minute)
		expect(t, r, "in the outage", 0, 9000, 3000)
		s.down.Store(false)
		time.Sleep(5 * time.Second)
		expect(t, r, "after the outage", 9000, 0, 3000)

		s.down.Store(true)
		record(t, r, 7)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		r.Close(ctx)
		expect(t, r, "after closing in an outage", 9000, 0, 3007)
	})
}

func TestRequestsNeverWaitForTheBackground(t *testing.T) {
	s := &sink{stall: make(chan struct{})}
	r := start(t, s)
	const sent = 20_000
	ctx := request(t, "GET", "Referer: https://"+strings.Repeat("a", 250))
	for range sent {
		r.Record(ctx, []byte("a"), clicks.Decided{})
	}
	if dropped := r.Counters().Dropped; dropped == 0 || dropped > sent/4 {
		t.Errorf("4 MiB of buffers dropped %d of %d clicks of 260 bytes", dropped, sent)
	}
	close(s.stall)
	r.Close(t.Context())
	if got := r.Counters(); got.Delivered+got.Dropped != sent {
		t.Errorf("%d clicks ended as %+v", sent, got)
	}
}

func TestParseGeoRefusesOtherFiles(t *testing.T) {
	if _, err := clicks.ParseGeo([]byte("network,country\n")); err == nil || !strings.Contains(err.Error(), ".mmdb") {
		t.Errorf("got %v", err)
	}
}
