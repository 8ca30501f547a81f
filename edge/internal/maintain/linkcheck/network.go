package linkcheck

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/publicsuffix"
)

const (
	maxWitnesses = 3
	// networkNews is the longest that a finding about the network holds.
	networkNews = 30 * time.Second
)

// network tells a dead host from the leader's own outage, by whether other hosts answer.
type network struct {
	mu sync.Mutex
	// witnesses are the last hosts that answered, latest first.
	witnesses []witness
	// silent are the first few sites that did not, and have not since.
	silent []string
	// earlier has when the last leader's witnesses answered, by their names' digests.
	earlier map[string]time.Time

	// asking is held for a turn of asking the witnesses. The last one ended at asked.
	asking chan struct{}
	asked  time.Time
}

type witness struct {
	page
	answered time.Time
}

func (n *network) note(p page, a answer) {
	// A site's hosts often go together.
	name, err := publicsuffix.EffectiveTLDPlusOne(p.host)
	if err != nil {
		name = p.host
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if p.path = robotsPath; a.Status != 0 {
		n.silent = slices.DeleteFunc(n.silent, func(silent string) bool { return silent == name })
		others := slices.DeleteFunc(n.witnesses, func(w witness) bool { return w.host == p.host })
		n.witnesses = slices.Insert(others, 0, witness{p, time.Now()})[:min(len(others)+1, maxWitnesses)]
	} else if a.Trouble != notPublic && len(n.silent) <= maxWitnesses && !slices.Contains(n.silent, name) {
		n.silent = append(n.silent, name)
	}
}

// besides returns the witnesses but for one host.
func (n *network) besides(host string) []witness {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(n.witnesses), func(w witness) bool { return w.host == host })
}

// heard is the next leader's earlier.
func (n *network) heard() map[string]time.Time {
	heard := map[string]time.Time{}
	for _, w := range n.besides("") {
		heard[digest(w.host)] = w.answered
	}
	if len(heard) == 0 {
		return n.earlier
	}
	return heard
}

// lone is for want of a witness. It reports whether there may be none to have, as no other host has
// answered since a time, and few have been silent.
func (n *network) lone(host string, since time.Time) bool {
	for name, answered := range n.earlier {
		if name != digest(host) && answered.After(since) {
			return false
		}
	}
	return n.fewAreSilent()
}

func (n *network) fewAreSilent() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.silent) <= maxWitnesses
}

// online reports whether the network worked when a request has just had trouble.
func (v *visitor) online(ctx context.Context, p page, t trouble) bool {
	n := &v.network
	since := time.Now().Add(-min(networkNews, v.retryGap()/4))
	vouched := func() bool {
		witnesses := n.besides(p.host)
		return len(witnesses) > 0 && witnesses[0].answered.After(since)
	}
	witnesses := n.besides(p.host)
	if len(witnesses) == 0 {
		// A small installation may link to no other host. These troubles are at least somebody's answer.
		return n.lone(p.host, time.Now().Add(-2*v.Every)) && t != timedOut && t != noLookup
	}
	if vouched() || !enter(ctx, n.asking) {
		return vouched()
	}
	defer func() { <-n.asking }()
	if n.asked.Before(since) {
		for _, w := range witnesses {
			if !vouched() && !v.Avoids(w.String()) {
				_, _ = v.askHere(ctx, w.page, 0, 0) // which notes an answer
			}
		}
		n.asked = time.Now()
	}
	return vouched()
}
