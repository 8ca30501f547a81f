package main

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"

	"hopring/bench/internal/proc"
	"hopring/bench/internal/workload"
	"hopring/internal/retry"
	"hopring/internal/wire"
	"hopring/store"
)

const (
	ruleVisitors = 20_000
	// checkedVisitors have their answers compared one by one, which wrk cannot do.
	checkedVisitors = 2_000
	// harnessProbes is the HEAD request with which a run begins. It is redirected, but is no click.
	harnessProbes = 1

	redirects = `hopring_responses_total\{route="redirect",status="3xx"\}`
)

// fiveRules has one rule of each kind, and says of each whom it should match.
var fiveRules = []struct {
	name    string
	when    store.Conditions
	matches func(visitor) bool
}{
	{"ios", store.Conditions{System: []string{"iOS"}}, func(v visitor) bool { return v.system == "iOS" }},
	{"german", store.Conditions{Country: []string{"DE", "AT", "CH"}}, func(v visitor) bool { return v.country == "DE" || v.country == "CH" }},
	{"translated", store.Conditions{Language: []string{"ja", "pt-BR"}}, func(v visitor) bool { return v.language == "pt-BR" }},
	{"mail", store.Conditions{Query: map[string]string{"utm_source": "mail"}}, func(v visitor) bool { return v.query == mailQuery }},
	// A sale that is over, so that both of its times are compared.
	{"sale", store.Conditions{From: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), Until: time.Date(2020, 2, 1, 0, 0, 0, 0, time.UTC)}, func(visitor) bool { return false }},
}

// suffixFor is what fiveRules add to a link's own destination for a visitor.
func suffixFor(v visitor) string {
	for _, rule := range fiveRules {
		if rule.matches(v) {
			return "/" + rule.name
		}
	}
	return ""
}

// rules sets a node whose links each have five rules against one with plain links. They have the same
// flags and the same visitors.
// The rules go by system, country, language, query and time, with a GeoIP database of 262,144 networks and
// 20,000 visitors behind a trusted proxy. Answers and statistics are checked.
func (s *suite) rules() error {
	visitors := makeVisitors(ruleVisitors)
	geoIP, errGeoIP := s.writeGeoIP()
	visitorsFile, errVisitors := s.writeVisitors(visitors)
	if err := errors.Join(errGeoIP, errVisitors); err != nil {
		return err
	}
	var fixtures []*fixture
	var sides []side
	for i, name := range []string{"five rules", "plain links"} {
		f, err := s.startRuled(geoIP, i == 0, visitors[:checkedVisitors/s.shrink])
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		script, err := s.listScript("zipf", f.links)
		if err != nil {
			return err
		}
		fixtures, sides = append(fixtures, f), append(sides, nodeSide(name, append(script, visitorsFile), 1, f.All...))
	}
	ruled := fixtures[0]
	var reads, answers float64
	count := func(sign float64) error {
		read, errRead := total(ruled, "hopring_link_reads_total")
		answered, errAnswered := total(ruled, redirects)
		reads, answers = reads+sign*read, answers+sign*answered
		return errors.Join(errRead, errAnswered)
	}
	if err := count(-1); err != nil {
		return err
	}
	r, err := s.compareRounds(usualRounds, sides[0], sides[1])
	if err != nil {
		return err
	}
	if err := errors.Join(count(1), s.awaitClicks(ruled.All[0]), s.awaitClicks(fixtures[1].All[0])); err != nil {
		return err
	}
	unmatched, err := s.checkDestinations(ruled, visitors)
	if err != nil {
		return err
	}
	s.add("CPU per cached redirect of a link with five rules, against a plain one", atMost(1.15), r.middle().ratio(), "%s; %.0f%% matched no rule", r, 100*unmatched)
	s.add("Store reads for those redirects", atMost(0), reads, "%s of %s", commas(reads), commas(answers))
	return nil
}

// startRuled starts a node behind a proxy, gives it the usual number of links, and checks its answers to some visitors.
func (s *suite) startRuled(geoIP string, withRules bool, checked []visitor) (*fixture, error) {
	f, err := s.newNodes(1, false, "--geoip", geoIP, "--trusted-proxies", "127.0.0.1")
	if err == nil {
		err = s.start(&s.ofRow, f.All...)
	}
	if err != nil {
		return nil, err
	}
	links := make([]wire.NewLink, s.usualLinks())
	for i := range links {
		if links[i].LongURL = workload.Destination(uint64(i)); withRules {
			for _, rule := range fiveRules {
				links[i].Rules = append(links[i].Rules, store.Rule{If: rule.when, LongURL: links[i].LongURL + "/" + rule.name})
			}
		}
	}
	made, err := s.create(f, links...)
	if err == nil {
		err = f.use(made)
	}
	if err == nil {
		err = s.seed(f, len(made)) // the harness matches no rule
	}
	for i := 0; i < len(checked) && err == nil; i++ {
		want := made[i].LongURL
		if withRules {
			want += suffixFor(checked[i])
		}
		err = s.expect(f.All[0], made[i], checked[i], http.StatusFound, want)
	}
	return f, err
}

// awaitClicks fails unless each of a node's answers to a visit was a redirect, and is in the statistics.
func (s *suite) awaitClicks(n *proc.Node) error {
	for deadline := time.Now().Add(proc.Patience); ; {
		answers, errAnswers := metric(n, `hopring_responses_total\{route="redirect",\S+`)
		sent, errSent := metric(n, redirects)
		counted, errCounted := metric(n, "hopring_clicks_delivered_total")
		dropped, errDropped := metric(n, "hopring_clicks_dropped_total")
		if err := errors.Join(errAnswers, errSent, errCounted, errDropped); err != nil || answers == sent && counted == sent-harnessProbes {
			return err
		}
		if answers != sent || dropped > 0 || time.Now().After(deadline) || !retry.Sleep(s.ctx, time.Second) {
			return fmt.Errorf("of %.0f answers, %.0f were redirects; %.0f clicks were counted, and %.0f dropped", answers, sent, counted, dropped)
		}
	}
}

// checkDestinations reads where wrk's own visits to the hottest link went, and fails unless each
// destination has its visitors' share. It returns the share that matched no rule.
func (s *suite) checkDestinations(f *fixture, visitors []visitor) (unmatched float64, _ error) {
	c, err := f.client()
	if err != nil {
		return 0, err
	}
	defer c.Close()
	link := f.links[0]
	stats, err := c.Stats(s.ctx, link.Code, nil)
	if err != nil {
		return 0, err
	}
	share := func(suffix string) float64 {
		return float64(stats.Destinations[link.LongURL+suffix]) / float64(stats.Clicks)
	}
	expected := map[string]float64{}
	for _, v := range visitors {
		expected[suffixFor(v)] += 1 / float64(len(visitors))
	}
	for suffix, want := range expected {
		if got := share(suffix); stats.Clicks == 0 || stats.BotClicks > 0 || math.Abs(got-want) > 0.02 {
			return 0, fmt.Errorf("%s got %.1f%% of %d clicks, and should get %.1f%%; %d more were by bots", link.LongURL+suffix, 100*got, stats.Clicks, 100*want, stats.BotClicks)
		}
	}
	return share(""), nil
}
