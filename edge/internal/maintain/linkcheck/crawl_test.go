package linkcheck

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hopring/edge/internal/cluster/peer"
	"hopring/edge/internal/lease"
	"hopring/edge/internal/outgoing"
	"hopring/internal/wire"
	"hopring/store"
)

func TestWhatBreaksALink(t *testing.T) {
	inWorld(t, func(w *world) {
		w.serve("private.test", "User-agent: *\nDisallow: /", nil)
		w.serve("slow.test", "", hanging)
		w.serve("loop.test", "", answering(302, "Location", "/page"))
		w.serve("cookies.test", "", answering(302, "Location", "/", "Set-Cookie", "a=b"))
		w.serve("closed.test", "", answering(503, "Retry-After", "5"))
		w.serve("never.test", "User-agent: *\nCrawl-delay: 86400", nil)
		w.sites["confused.test"] = answering(500)
		w.down["refusing.test"], w.down["inner.test"] = errRefused, outgoing.ErrNotPublic
		w.down["lapsed.test"] = &net.DNSError{IsNotFound: true}
		want := map[string][]string{
			wire.HealthOK:     {"a.test/", "b.test/204", "c.test/to/http://d.test/", "e.test/to/app://open"},
			wire.HealthBroken: {"f.test/404", "g.test/410", "h.test/500", "i.test/to/http://j.test/404", "refusing.test/", "lapsed.test/", "slow.test/", "loop.test/page"},
			wire.HealthUnknown: {
				"k.test/401", "l.test/403", "m.test/429", "n.test/405", "private.test/404", "inner.test/", "closed.test/", "cookies.test/", "confused.test/page", "never.test/404",
				"o.test/to/http://private.test/page", "p.test/to/http://short.test/abc", "q.test/to/http://blocked.test/", "r.test/to/http://inner.test/",
			},
		}
		var events []string
		for state, urls := range want {
			for _, url := range urls {
				if w.add(url, url); state == wire.HealthBroken {
					events = append(events, url+" broken")
				}
			}
		}
		w.start()
		time.Sleep(2*gap - time.Second)
		w.wantState(wire.HealthFailing, want[wire.HealthBroken]...)
		w.wantEvents()
		time.Sleep(gap + 20*time.Second)
		for state, urls := range want {
			w.wantState(state, urls...)
		}
		w.wantEvents(events...)
		w.wantBroken("ann", slices.Sorted(slices.Values(want[wire.HealthBroken]))...)
		if h := w.health("f.test/404"); h.Status != 404 || h.Cause != "it answers 404 Not Found" || h.Failures != 3 || h.CheckedAt.Sub(h.FailingSince) < 2*gap {
			w.Errorf("the health is %+v", h)
		}
		w.wantRequests("a.test/", 2)
		w.wantRequests("loop.test/page", 3*(maxRedirects+1))
		w.wantRequests("private.test/", 1)
		for _, never := range []string{"short.test", "blocked.test", "confused.test/page", "never.test/404"} {
			w.wantRequests(never, 0)
		}
	})
}

func TestLinksThatAreLeftAlone(t *testing.T) {
	inWorld(t, func(w *world) {
		w.add("disabled", "quiet.test/", func(l *store.Link) { l.Disabled = true })
		w.add("expired", "quiet.test/", func(l *store.Link) { l.ExpiresAt = time.Now().Add(time.Second) })
		w.add("password", "quiet.test/", func(l *store.Link) { l.PasswordHash = "hash" })
		w.add("once", "quiet.test/", func(l *store.Link) { l.MaxClicks = 1 })
		w.add("later", "quiet.test/", func(l *store.Link) { l.StartsAt = time.Now().Add(time.Hour) })
		w.add("mail", "", func(l *store.Link) { l.LongURL = "mailto:a@quiet.test" })
		w.add("blocked", "blocked.test/", func(l *store.Link) { l.FallbackURL = "http://quiet.test/" })
		w.add("chain", "short.test/abc")
		w.add("deleted", "quiet.test/")
		w.edit("deleted", func(l *store.Link) { l.Deleted = true })
		w.add("plain", "a.test/")
		time.Sleep(time.Second)
		w.start()
		time.Sleep(10 * time.Second)
		w.wantState("", "disabled", "expired", "password", "once", "later", "mail", "blocked", "chain", "deleted")
		w.wantState(wire.HealthOK, "plain")
		w.wantRequests("", 2)
	})
}

func TestALinksLife(t *testing.T) {
	inWorld(t, func(w *world) {
		codes := []string{"deleted", "disabled", "edited", "given", "mended", "retitled", "split"}
		w.serve("secret.test", "", answering(404))
		for _, code := range codes[:6] {
			w.add(code, "secret.test/secret-"+code)
		}
		w.add("split", "a.test/", func(l *store.Link) {
			l.Split = []store.Share{{LongURL: "http://a.test/", Weight: 1}, {LongURL: "http://b.test/404", Weight: 1}}
		})
		w.start()
		time.Sleep(time.Second)
		target, err := w.core.Lookup([]byte("mended"), nil, time.Now())
		w.ok(err)
		before := w.core.Stats()
		time.Sleep(toBreak)
		w.wantBroken("", codes...)
		w.wantEvents("deleted broken", "disabled broken", "edited broken", "given broken", "mended broken", "retitled broken", "split broken")
		if h := w.health("split"); h.URL != "http://b.test/404" {
			w.Errorf("the split's health is %+v", h)
		}
		again, err := w.core.Lookup([]byte("mended"), nil, time.Now())
		w.ok(err)
		link, err := w.core.Peek(w.Context(), store.Key{Code: "mended"})
		w.ok(err)
		if after := w.core.Stats(); after.JournalRows != before.JournalRows || after.LookupReads != before.LookupReads || string(again) != string(target) || link.Version != 1 {
			w.Errorf("recording health has journalled, evicted or edited a link: %+v became %+v", before, after)
		}

		w.edit("deleted", func(l *store.Link) { l.Deleted = true })
		w.edit("disabled", func(l *store.Link) { l.Disabled = true })
		w.edit("given", func(l *store.Link) { l.Owner = "bob" })
		w.edit("retitled", func(l *store.Link) { l.Title = "New" })
		w.edit("edited", func(l *store.Link) { l.LongURL = "http://c.test/" })
		w.wantState("", "deleted", "disabled", "edited")
		w.wantBroken("ann", "mended", "retitled", "split")
		time.Sleep(5 * time.Second)
		w.wantBroken("bob", "given")
		w.wantEvents("edited ok")
		w.ok(w.store.ScanItems(w.Context(), func(item store.Item) error {
			if text := item.Group + item.Key + string(item.Data); strings.Contains(text, "secret") || strings.Contains(text, "deleted") && !strings.Contains(text, "agenda") {
				w.Errorf("the archive keeps %q", text)
			}
			return nil
		}))

		w.add("new", "d.test/")
		w.serve("secret.test", "", nil)
		time.Sleep(every - toBreak + 10*time.Second)
		w.wantState(wire.HealthOK, "new", "mended")
		w.wantBroken("", "split")
		w.wantEvents("given ok", "mended ok", "retitled ok")
	})
}

func TestAnEventOutlastsItsLeader(t *testing.T) {
	inWorld(t, func(w *world) {
		w.add("dead", "a.test/404")
		w.refusing = true
		w.start()
		time.Sleep(2*gap + 10*time.Second)
		w.wantState(wire.HealthBroken, "dead")
		w.stop()
		w.locked(func() { w.refusing = false })
		w.start()
		time.Sleep(30 * time.Second)
		w.wantEvents("dead broken")
		w.wantRequests("a.test/404", 3)
	})
}

func TestOurOwnOutageBreaksNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addMany(6, "link%d", "host%d.test/")
		w.start()
		time.Sleep(every - gap)
		// As a firewall does, which the error cannot tell from a dead host.
		w.locked(func() { w.down["*"] = errRefused })
		time.Sleep(gap + toBreak)
		w.start()
		time.Sleep(toBreak)
		w.wantState(wire.HealthOK, "link0", "link1", "link2", "link3", "link4", "link5")
		w.locked(func() { w.down = map[string]error{"host0.test": errRefused} })
		time.Sleep(2*gap + toBreak)
		w.wantEvents("link0 broken")
	})
}

func TestALoneHostCanBreak(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addMany(20, "link%d", "only.test/page%d")
		w.down["only.test"] = errRefused
		w.start()
		time.Sleep(toBreak)
		w.wantState(wire.HealthBroken, "link0", "link19")
		w.wantRequests("only.test", 3)
	})
}

func TestTheOnlySiteGoesAway(t *testing.T) {
	for name, c := range map[string]struct {
		hosts string
		err   error
		want  string
	}{
		"in silence":            {"a.test", context.DeadlineExceeded, wire.HealthBroken},
		"with its subdomains":   {"a.test www.a.test b.a.test c.a.test d.a.test", errRefused, wire.HealthBroken},
		"unless there are many": {"a.test b.test c.test d.test", errRefused, wire.HealthUnknown},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				hosts := strings.Fields(c.hosts)
				for _, host := range hosts {
					w.add(host, host+"/")
				}
				w.start()
				time.Sleep(every - gap)
				w.locked(func() { w.down["*"] = c.err })
				time.Sleep(every)
				w.wantState(wire.HealthOK, hosts...)
				time.Sleep(every)
				w.wantState(c.want, hosts...)
			})
		})
	}
}

func TestASiteDiesWithItsRobotsFile(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, host := range []string{"proxied", "secured", "confused", "paused", "well"} {
			w.add(host, host+".test/")
		}
		w.start()
		time.Sleep(every - gap)
		w.locked(func() {
			w.sites["proxied.test"], w.sites["confused.test"], w.sites["paused.test"] = answering(502), answering(500), answering(503)
			w.sites["secured.test"] = answering(301, "Location", "https://secured.test"+robotsPath)
			w.down["https://secured.test"] = &tls.CertificateVerificationError{}
		})
		time.Sleep(gap + toBreak)
		w.wantEvents("proxied broken", "secured broken")
		w.wantState(wire.HealthOK, "confused", "paused")
		time.Sleep(every)
		w.wantState(wire.HealthUnknown, "confused", "paused")
	})
}

func TestALinkThatIsMendedWhileDisabledRecovers(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addMany(3, "link%d", "a.test/404")
		w.start()
		time.Sleep(toBreak)
		w.wantEvents("link0 broken", "link1 broken", "link2 broken")
		for _, code := range []string{"link0", "link1", "link2"} {
			w.edit(code, func(l *store.Link) { l.Disabled = true })
		}
		time.Sleep(5 * time.Second)
		w.edit("link0", func(l *store.Link) { l.Disabled, l.LongURL = false, "http://a.test/" })
		w.edit("link1", func(l *store.Link) { l.Disabled = false })
		w.edit("link2", func(l *store.Link) { l.Deleted = true })
		time.Sleep(5 * time.Second)
		w.wantEvents("link0 ok")
		w.wantBroken("ann", "link1")
		left, err := w.core.Items(w.Context(), recordGroup(store.Key{Code: "link2"}), "", 1)
		if w.ok(err); len(left) > 0 {
			w.Errorf("a deleted link leaves %s", left[0].Data)
		}
	})
}

// A backup of a keyspace is not of one moment, so it may have a record of a later version than the link's.
func TestALinkThatIsOlderThanItsRecordIsChecked(t *testing.T) {
	inWorld(t, func(w *world) {
		w.add("restored", "a.test/")
		later := record{Of: "other destinations", Version: 2, Written: time.Now()}
		w.ok(archive{w.core, make(chan struct{}, 1)}.putSole(w.Context(), recordGroup(store.Key{Code: "restored"}), later, time.Time{}))
		w.start()
		time.Sleep(every + gap)
		w.wantState(wire.HealthOK, "restored")
	})
}

func TestHostsSetThePace(t *testing.T) {
	inWorld(t, func(w *world) {
		w.serve("delay.test", "User-agent: hopring-linkcheck\nCrawl-delay: 45", nil)
		var refusedOnce atomic.Bool
		w.serve("busy.test", "", func(out http.ResponseWriter, r *http.Request) {
			if !refusedOnce.Swap(true) {
				answering(429, "Retry-After", "200")(out, r)
			}
		})
		w.addMany(3, "delay%d", "delay.test/page%d")
		w.add("hop", "delay.test/to/https://delay.test/page")
		w.addMany(3, "busy%d", "busy.test/page%d")
		w.cfg.Every = time.Hour
		w.start()
		time.Sleep(time.Minute)
		w.start()
		time.Sleep(8 * time.Minute)
		w.wantState(wire.HealthOK, "delay0", "delay1", "delay2", "hop", "busy0", "busy1", "busy2")
		if busy := w.requests("busy.test"); busy[2].at.Sub(busy[1].at) < 200*time.Second {
			w.Errorf("Retry-After was not heeded: %v", busy)
		}
		for delayed := w.requests("delay.test"); len(delayed) > 1; delayed = delayed[1:] {
			if delayed[1].at.Sub(delayed[0].at) < 45*time.Second {
				w.Errorf("Crawl-delay was not heeded: %v", delayed[:2])
			}
		}
	})
}

func TestAHugeHostAndASlowOneHoldUpNoOther(t *testing.T) {
	inWorld(t, func(w *world) {
		const huge = 400
		w.cfg.Every = time.Hour
		w.serve("slow.test", "", hanging)
		w.addMany(huge, "huge%03d", "huge.test/page%d")
		w.addMany(50, "slow%d", "slow.test/page%d")
		w.addMany(2*maxSharers, "stuck%d", "slow.test/shared")
		w.addMany(300, "viral%d", "viral.test/page#%d")
		w.addMany(20, "vanity%d", "vanity%d.test/to/http://target.test/page%d")
		w.add("zlast", "small.test/")
		w.cfg.MostClicked = func(context.Context, int) ([]string, error) { return []string{"huge399", "gone", "huge200"}, nil }
		w.start()
		time.Sleep(5 * time.Second)
		w.wantState(wire.HealthOK, "zlast", "viral0", "viral299")
		if first := w.requests("huge.test/page"); first[0].url != "huge.test/page399" || first[1].url != "huge.test/page200" {
			w.Errorf("the most clicked were not first: %v", first)
		}
		time.Sleep(100 * time.Second)
		w.start()
		time.Sleep((huge - 50) * pause)
		for i := range huge {
			w.wantState(wire.HealthOK, fmt.Sprintf("huge%03d", i))
		}
		w.wantState(wire.HealthOK, "vanity0", "vanity19")
		w.wantRequests("huge.test/page", huge)
		w.wantRequests("viral.test/page", 1)
		if scans := w.store.pages.Load(); scans != 1 {
			w.Errorf("the links were read from the start %d times", scans)
		}
	})
}

func TestTheFilterReadsNoHealthyLink(t *testing.T) {
	inWorld(t, func(w *world) {
		const broken = 330
		w.addMany(1000, "well%d", "a.test/")
		for wave := range 3 {
			w.addMany(broken/3, fmt.Sprint("dead", wave, "-%03d"), "b.test/404")
			time.Sleep(time.Millisecond)
		}
		w.add("bobs", "b.test/404", func(l *store.Link) { l.Owner = "bob" })
		w.start()
		time.Sleep(toBreak)
		w.stop()
		for _, limit := range []int{7, 50, 1000} {
			codes := w.broken("ann", limit)
			if slices.Reverse(codes); len(slices.Compact(slices.Clone(codes))) != broken || !slices.IsSorted(codes) {
				w.Errorf("pages of %d give, from the end: %q", limit, codes)
			}
		}
		before := w.store.links.Load()
		if w.wantBroken("bob", "bobs"); w.store.links.Load()-before != 1 {
			w.Errorf("finding one link read %d", w.store.links.Load()-before)
		}

		links, _, err := w.core.List(w.Context(), store.ListQuery{Limit: 1000})
		w.ok(err)
		unaware := NewHealths(w.core, false, func(store.Link) bool { return false })
		for healths, want := range map[*Healths]int64{w.healths: 1, unaware: 0} {
			before := w.store.itemReads.Load()
			_, err = healths.Of(w.Context(), links...)
			if w.ok(err); w.store.itemReads.Load()-before != want {
				w.Errorf("a page took %d reads, and should take %d", w.store.itemReads.Load()-before, want)
			}
		}
	})
}

type fakePeer struct {
	call func(request []byte) ([]byte, error)
}

func (p *fakePeer) Call(_ peer.Kind, request, _ []byte, _ time.Duration) ([]byte, error) {
	return p.call(request)
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestPeersShareTheRequests(t *testing.T) {
	inWorld(t, func(w *world) {
		serve := func(transport http.RoundTripper) func([]byte) ([]byte, error) {
			cfg := w.cfg
			cfg.Transport = transport
			return func(request []byte) ([]byte, error) { return New(cfg).Handler().Serve(w.Context(), request, nil) }
		}
		var helped atomic.Int64
		peers := []*fakePeer{
			{serve(roundTripFunc(func(r *http.Request) (*http.Response, error) { helped.Add(1); return w.RoundTrip(r) }))},
			// One has lost its network, and one falls silent while its request goes on.
			{serve(roundTripFunc(func(*http.Request) (*http.Response, error) { return nil, errRefused }))},
			{func(request []byte) ([]byte, error) {
				go func() { _, _ = serve(w)(request) }()
				return nil, peer.ErrSilent
			}},
		}
		var calls atomic.Int64
		w.ring = ownerFunc(func() peer.Peer { return peers[calls.Add(1)%3] })
		w.serve("a.test", "", func(http.ResponseWriter, *http.Request) { time.Sleep(5 * time.Second) })
		w.addMany(6, "link%d", "a.test/page%d")
		w.start()
		time.Sleep(time.Minute + 10*time.Second)
		w.wantState(wire.HealthOK, "link0", "link1", "link2", "link3", "link4", "link5")
		if w.wantRequests("a.test/page", 7); helped.Load() != 2 {
			w.Errorf("the sound peer made %d requests", helped.Load())
		}
	})
}

func TestAFrozenNodeAsksNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		c := New(w.cfg)
		c.renewed.Store(new(time.Now().Add(-leaseTrust - time.Second)))
		ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
		defer cancel()
		p, _ := parsePage("http://a.test/")
		held := lease.New[progress](w.core, leaseKind, leaseName)
		if _, err := newCrawl(c, held, w.ring).checks.visitor.visit(ctx, p); err == nil {
			w.Error("a leader whose lease may be gone has checked a URL")
		}
		w.wantRequests("", 0)
	})
}

func TestALoneNodeTakesItsLeaseBackAtOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		crashed := lease.New[progress](w.core, leaseKind, leaseName)
		crashed.Alone()
		w.ok(crashed.Take(w.Context(), nil))
		w.add("link", "a.test/")
		w.cfg.Alone = true
		w.start()
		time.Sleep(5 * time.Second)
		w.wantState(wire.HealthOK, "link")
	})
}
