package limits

import (
	"context"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/valyala/fasthttp"

	"hopring/edge/internal/cluster/peer"
)

func write(t testing.TB, path, text string) string {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t testing.TB, path string) *Limiter {
	l, err := New(path, prometheus.NewRegistry())
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func limiter(t testing.TB, text string) *Limiter {
	return open(t, write(t, filepath.Join(t.TempDir(), "limits"), text))
}

func from(addr, key string) Who {
	return Who{KeyID: key, Admin: key == "root", Addr: netip.MustParseAddr(addr)}
}

// passes sends 100 requests, in turn to each node, and counts those allowed.
func passes(class Class, who Who, nodes ...*Limiter) (n int) {
	var ctx fasthttp.RequestCtx
	for i := range 100 {
		if nodes[i%len(nodes)].Allow(&ctx, class, who, 1).OK {
			n++
		}
	}
	return n
}

func TestFirstCoveringRuleDecides(t *testing.T) {
	l := limiter(t, `
		create   key:Vip     7/h
		create   key         5/h
		read     address     4/h
		write    admin       6/h
		redirect 10.0.0.0/8  unlimited
		Redirect Address     3/Hour`)
	for i, c := range []struct {
		class Class
		who   Who
		want  int
	}{
		{Create, from("192.0.2.1", "Vip"), 7},
		{Create, from("192.0.2.1", "a"), 5},
		{Create, from("192.0.2.2", "a"), 0},
		{Create, from("192.0.2.1", "b"), 5},
		{Create, from("192.0.2.1", ""), 30},
		{Create, from("192.0.2.1", "root"), 100},
		{Read, from("192.0.2.1", "a"), 4},
		{Read, from("192.0.2.1", "b"), 0},
		{Read, from("192.0.2.1", "root"), 100},
		{Write, from("192.0.2.1", "root"), 6},
		{Login, from("192.0.2.1", ""), 20},
		{Redirect, from("10.1.2.3", ""), 100},
		{Redirect, from("192.0.2.1", ""), 3},
		{Redirect, from("192.0.2.2", ""), 3},
		{Redirect, from("2001:db8:0:1::1", ""), 3},
		{Redirect, from("2001:db8:0:1:ffff::2", ""), 0},
		{Redirect, from("2001:db8:0:2::1", ""), 3},
	} {
		if got := passes(c.class, c.who, l); got != c.want {
			t.Errorf("case %d: %d passed, want %d", i, got, c.want)
		}
	}
	if !l.LimitsRedirects() || open(t, "").LimitsRedirects() || limiter(t, "read key 1/s").LimitsRedirects() {
		t.Error("redirects must be limited only by a rule for them")
	}
}

func TestHeadersAndBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := open(t, "")
		for _, c := range []struct {
			cost            int
			headers, detail string
		}{
			{1000, "6000 5000  ", ""},
			{0, "6000 5000  ", ""},
			{4900, "6000 100  ", ""},
			{1000, "6000 100 70 70", "the create limit is 6000 in 60 s; try again in 70 s"},
			{6001, "6000 100 60 60", "send at most 6000"},
			{100, "6000 0  ", ""},
			{0, "6000 0 61 61", "try again in 61 s"},
		} {
			var ctx fasthttp.RequestCtx
			verdict := l.Allow(&ctx, Create, from("192.0.2.1", "a"), c.cost)
			var got []string
			for _, name := range []string{"X-Ratelimit-Limit", "X-Ratelimit-Remaining", "X-Ratelimit-Retry-After", "Retry-After"} {
				got = append(got, string(ctx.Response.Header.Peek(name)))
			}
			if strings.Join(got, " ") != c.headers || verdict.OK != (c.detail == "") || !verdict.OK && !strings.Contains(verdict.Detail(), c.detail) {
				t.Errorf("cost %d: headers %q, verdict %+v", c.cost, got, verdict)
			}
		}
	})
}

func TestLeakyBucketPacesRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, began := limiter(t, "read key 10/s leaky-bucket"), time.Now()
		if n := passes(Read, from("192.0.2.1", "a"), l); n != 100 || time.Since(began) != 9900*time.Millisecond {
			t.Errorf("%d passed in %s", n, time.Since(began))
		}
	})
}

func TestReloadKeepsTheCountsOfUnchangedRules(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, who := filepath.Join(t.TempDir(), "limits"), from("192.0.2.1", "a")
		l := open(t, write(t, path, "read key 5/h\nwrite key 5/h"))
		go l.Watch(t.Context(), slog.New(slog.DiscardHandler))
		passes(Read, who, l)
		passes(Write, who, l)
		write(t, path, "write key 8/h\nread  key 5/60m")
		time.Sleep(time.Second)
		if reads, writes := passes(Read, who, l), passes(Write, who, l); reads != 0 || writes != 8 {
			t.Errorf("%d reads and %d writes passed", reads, writes)
		}
	})
}

// link makes one node the owner of every client, and can fall silent.
type link struct {
	to     peer.Handler
	silent bool
}

func (l *link) Owner(uint64) peer.Peer { return l }

func (l *link) Call(_ peer.Kind, request, reply []byte, _ time.Duration) ([]byte, error) {
	if l.silent {
		return nil, peer.ErrSilent
	}
	return l.to.Serve(context.Background(), request, reply)
}

func TestOwnerCountsUnlessItCannot(t *testing.T) {
	owner, other := limiter(t, "read key 9/h"), limiter(t, "read key 9/h\nwrite key 4/h")
	toOwner, who := &link{to: owner.Handler()}, from("192.0.2.1", "a")
	other.SetOwners(toOwner)
	if n := passes(Read, who, owner, other); n != 9 {
		t.Errorf("%d passed across two nodes", n)
	}
	if n := passes(Write, who, other); n != 4 {
		t.Errorf("%d passed under a rule that the owner lacks", n)
	}
	toOwner.silent = true
	if n := passes(Read, who, other); n != 9 {
		t.Errorf("%d passed with a silent owner", n)
	}
}

func TestAllowAllocatesNothing(t *testing.T) {
	l, who := limiter(t, "redirect address 50/h"), from("192.0.2.1", "")
	var ctx fasthttp.RequestCtx
	if n := testing.AllocsPerRun(100, func() { l.Allow(&ctx, Redirect, who, 1) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestBadRulesNameLineAndCause(t *testing.T) {
	for line, want := range map[string]string{
		"create key":                            "such as",
		"make key 1/s":                          "not a class",
		"create everyone 1/s":                   "names no clients",
		"redirect key 1/s":                      "has no key",
		"create key 1,000/m":                    "not a rate",
		"create key 5/ms":                       "not a rate",
		"create key 0/m":                        "from 1 to",
		"create key 1/32d":                      "31d",
		"create key 1/s bucket":                 "not an algorithm",
		"create key 1/s burst=3":                "after token-bucket",
		"create key 1/s leaky-bucket burst=12":  "from 1 to 6",
		"create key 1/s token-bucket burst=two": "from 1 to",
		"create key 20000/h sliding-log":        "up to 10000",
		"create key unlimited token-bucket":     "no meaning",
		"read key:a 1/s":                        "narrower rule first",
		"login 10.1.0.0/16 1/s":                 "narrower rule first",
	} {
		_, err := parse([]byte("read key 1/s\nlogin 10.0.0.0/8 1/s\n"+line), new(rules))
		if err == nil || !strings.HasPrefix(err.Error(), "line 3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(defaults)
	f.Add("redirect ::/0 1/31d token-bucket burst=1000\nread key:a 1000000/s leaky-bucket")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parse([]byte(text), new(rules))
		if err != nil {
			return
		}
		for _, class := range parsed {
			for _, r := range class {
				if r.limit > 0 && !r.counts.take(1, midnight, r.capacity()).ok {
					t.Errorf("%+v refuses a first request", r)
				}
			}
		}
	})
}

func FuzzAnswer(f *testing.F) {
	l := open(f, "")
	f.Add(append(wire.AppendUint64([]byte{wireVersion}, l.rules()[Create][0].id), make([]byte, 16)...))
	f.Fuzz(func(t *testing.T, request []byte) {
		if reply, ok := l.answer(request, nil); ok != (len(reply) == replyBytes) {
			t.Errorf("answered %v with %d bytes", ok, len(reply))
		}
	})
}
