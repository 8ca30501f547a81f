package linkcheck

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/singleflight"
)

const (
	maxRedirects = 10
	robotsPath   = "/robots.txt"
	// These two are RFC 9309's.
	maxRobotsRedirects = 5
	robotsLife         = 24 * time.Hour
	// siteBytes bounds the rules in memory.
	siteBytes = 32 << 20
	// maxDelay is the longest Crawl-delay that is waited for. A longer one is taken for a refusal.
	maxDelay = 10 * time.Minute
)

// A visitor follows a URL to its end.
type visitor struct {
	*Checker
	hosts   *hosts
	helpers *helpers
	network network

	reading singleflight.Group
	mu      sync.Mutex
	sites   *simplelru.LRU[string, site]
	bytes   int
}

// A site is what an origin's robots.txt gave.
type site struct {
	rules
	// instead is the result for all of its pages, if the file could not be read.
	instead finding
	until   time.Time
}

func (v *visitor) visit(ctx context.Context, p page) (finding, error) {
	cookies := false
	for range maxRedirects + 1 {
		if v.Avoids(p.String()) {
			return finding{undecided, "it redirects to a short link of this service, or to a blocked host", 0}, nil
		}
		s, err := v.siteOf(ctx, p)
		switch {
		case err != nil || s.instead.result != "":
			return s.instead, err
		case !s.allows(p.path):
			return finding{undecided, "robots.txt does not allow a check", 0}, nil
		case s.delay > maxDelay:
			return finding{undecided, "robots.txt asks for too long a Crawl-delay", 0}, nil
		}
		a, err := v.ask(ctx, p, s.delay)
		if err != nil || a.Location == "" {
			return v.judge(ctx, p, a), err
		}
		next, web := parsePage(a.Location)
		if !web {
			return finding{alive, "", a.Status}, nil // as to an app
		}
		p, cookies = next, cookies || a.SetsCookie
	}
	if cookies {
		return finding{undecided, "it keeps redirecting a visitor without cookies", 0}, nil
	}
	return finding{failed, fmt.Sprintf("it redirects more than %d times", maxRedirects), 0}, nil
}

// ask has the host's owner make the request. If that gets no answer, the fault may be the owner's, so the
// leader tries too.
func (v *visitor) ask(ctx context.Context, p page, delay time.Duration) (answer, error) {
	if owner := v.helpers.of(p.host); owner != nil {
		a, err := v.hosts.inTurn(ctx, p.host, delay, func() answer { return v.helpers.send(ctx, owner, p) })
		if err != nil || a.Status != 0 {
			return a, err
		}
	}
	return v.askHere(ctx, p, delay, 0)
}

func (v *visitor) askHere(ctx context.Context, p page, delay time.Duration, limit int64) (answer, error) {
	a, err := v.hosts.inTurn(ctx, p.host, delay, func() answer { return v.get(ctx, p, limit, time.Now().Add(v.Timeout)) })
	if err == nil {
		v.network.note(p, a)
	}
	return a, err
}

func (v *visitor) judge(ctx context.Context, p page, a answer) finding {
	f := finding{undecided, strings.TrimSpace(fmt.Sprint("it answers ", a.Status, " ", http.StatusText(a.Status))), a.Status}
	switch {
	case a.Trouble == notPublic || a.Trouble == unknownIssuer:
		f.cause = string(a.Trouble)
	case a.Trouble == offline:
		f.result, f.cause = postponed, string(offline)
	case a.Trouble != "" && v.online(ctx, p, a.Trouble):
		f.result, f.cause = failed, string(a.Trouble)
	case a.Trouble != "" && v.network.fewAreSilent():
		f.result, f.cause = doubted, string(a.Trouble)+", and no other host answers"
	case a.Trouble != "":
		f.result, f.cause = postponed, string(offline)
	case a.busy():
		f.result = postponed
	case a.Status < 400:
		f.result, f.cause = alive, ""
	case a.Status == http.StatusNotFound || a.Status == http.StatusGone || a.Status/100 == 5:
		f.result = failed
	}
	return f
}

func (v *visitor) siteOf(ctx context.Context, p page) (site, error) {
	p.path = robotsPath
	shared, err, _ := v.reading.Do(p.origin(), func() (any, error) {
		v.mu.Lock()
		s, _ := v.sites.Get(p.origin())
		v.mu.Unlock()
		if time.Now().Before(s.until) {
			return s, nil
		}
		s, err := v.readRobots(ctx, p)
		if err == nil {
			v.remember(p.origin(), s)
		}
		return s, err
	})
	return shared.(site), err
}

func (v *visitor) remember(origin string, s site) {
	s.until = time.Now().Add(min(max(v.Every/2, 4*s.delay), robotsLife))
	if s.instead.result != "" {
		s.until = time.Now().Add(min(v.retryGap()/2, robotsLife)) // so that no failure is counted twice
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	old, _ := v.sites.Peek(origin)
	v.sites.Remove(origin)
	for v.bytes += s.size() - old.size(); v.sites.Len() == remembered || v.bytes > siteBytes && v.sites.Len() > 0; {
		_, old, _ = v.sites.RemoveOldest()
		v.bytes -= old.size()
	}
	v.sites.Add(origin, s)
}

// readRobots allows everything where there is no file, and nothing where it cannot be read.
func (v *visitor) readRobots(ctx context.Context, p page) (site, error) {
	host := p.host
	for hop, web := 0, true; hop <= maxRobotsRedirects && web && !v.Avoids(p.String()); hop++ {
		a, err := v.askHere(ctx, p, 0, maxRobots+1)
		switch {
		case err != nil:
			return site{}, err
		case p.host == host && (a.Trouble != "" || a.noOrigin()):
			return site{instead: v.judge(ctx, p, a)}, nil
		case a.Trouble != "" || a.Status >= 500 || a.busy():
			return site{instead: finding{postponed, "robots.txt could not be read", 0}}, nil
		case a.Location == "":
			return site{rules: parseRobots(a.body)}, nil
		}
		p, web = parsePage(a.Location)
	}
	return site{}, nil
}
