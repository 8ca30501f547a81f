package edge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hopring/edge/internal/cluster/peer"
	"hopring/edge/internal/core"
	"hopring/edge/internal/events"
	"hopring/edge/internal/maintain/linkcheck"
	"hopring/edge/internal/policy/validate"
	"hopring/internal/choices"
	"hopring/internal/clicks"
	"hopring/internal/wire"
	"hopring/store"
)

// rankedDays of clicks decide which links are checked first.
const rankedDays = 7

// LinkChecksConfig describes how links' destinations are checked.
type LinkChecksConfig struct {
	// On makes the node request the destinations of the links in its store.
	On bool
	// Every is the time from one round of checks to the next, by default a day. Pause is the least between
	// two requests to a host, by default 1 s. Timeout bounds a request, by default to 15 s.
	Every, Pause, Timeout time.Duration
}

func (c LinkChecksConfig) withDefaults() (LinkChecksConfig, error) {
	c.Every, c.Pause, c.Timeout = cmp.Or(c.Every, 24*time.Hour), cmp.Or(c.Pause, time.Second), cmp.Or(c.Timeout, 15*time.Second)
	switch {
	case c.Every < time.Second || c.Every > 366*24*time.Hour:
		return c, errors.New("--check-links-every must be from 1s to a year")
	case c.Pause < time.Millisecond || c.Pause > time.Minute:
		return c, errors.New("--check-links-pause must be from 1ms to 1m")
	case c.Timeout < 100*time.Millisecond || c.Timeout > time.Minute:
		return c, errors.New("--check-links-timeout must be from 100ms to 1m")
	}
	return c, nil
}

// prepareLinkChecks runs before the cluster starts, which takes the handlers.
func (n *Node) prepareLinkChecks(context.Context) error {
	cfg := n.cfg.LinkChecks
	checks := cfg.On && !n.cfg.API.ReadOnly
	if !n.core.CanPage() || !n.core.HasArchive() {
		if checks {
			return errors.New("--check-links needs a store that has an archive, and can go through its links in steps")
		}
		return nil
	}
	n.api.Healths = linkcheck.NewHealths(n.core, checks, func(link store.Link) bool {
		return !slices.ContainsFunc(choices.URLs(link), func(url string) bool { return !n.blocked([]byte(url)) })
	})
	if !checks {
		n.api.Healths.Follow()
		return nil
	}
	// A redirect may lead to a scheme that --allow-scheme leaves out.
	web, err := validate.NewDestinations([]string{"http", "https"}, n.ownURLs()...)
	if err != nil {
		return err
	}
	web.Added = n.destinations.Added
	n.checker = linkcheck.New(linkcheck.Config{
		Healths: n.api.Healths, Alone: n.alone(), Every: cfg.Every, Pause: cfg.Pause, Timeout: cfg.Timeout,
		Transport: n.outgoing.Client(1).Transport, UserAgent: fmt.Sprintf("%s/%s (+%s)", linkcheck.Agent, n.cfg.Version, n.baseURL),
		Avoids: func(url string) bool {
			_, err := web.Check(url)
			return err != nil || n.blocked([]byte(url))
		},
		MostClicked: n.mostClicked, Tell: n.tellOfHealth, Log: n.log, Metrics: n.registry,
	})
	n.handlers[peer.Check] = n.checker.Handler()
	return nil
}

// checkLinks starts once the node is ready, and ends before what it uses is closed.
func (n *Node) checkLinks() {
	if n.checker == nil {
		return
	}
	stopped := make(chan struct{})
	life, stop := context.WithCancel(n.life)
	n.core.InBackground(func(context.Context) {
		defer close(stopped)
		n.checker.Run(life, n.cluster.Cluster)
	})
	n.onStop(func() error {
		stop()
		<-stopped
		return nil
	})
}

func (n *Node) mostClicked(ctx context.Context, limit int) (keys []string, err error) {
	if n.clicks.reader == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	const day = 24 * time.Hour
	end := n.core.Now().Truncate(day).Add(day)
	err = n.core.InLane(ctx, core.Rankings, func() error {
		top, err := n.clicks.reader.Top(ctx, end.Add(-rankedDays*day), end, clicks.Among{}, limit)
		for _, count := range top {
			keys = append(keys, count.Name)
		}
		return err
	})
	return keys, err
}

func (n *Node) tellOfHealth(ctx context.Context, link store.Link, health wire.Health, at time.Time) error {
	news := events.News{Type: wire.LinkRecovered, Link: link, Occasion: fmt.Sprint(at.UnixMilli()), Extra: map[string]any{"health": health}}
	if health.State == wire.HealthBroken {
		news.Type = wire.LinkBroken
	}
	return n.events.Emit(ctx, news)
}
