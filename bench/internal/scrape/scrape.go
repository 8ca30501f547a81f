// Package scrape follows the counters that nodes publish on /metrics.
package scrape

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Counter indexes Counters.
type Counter int

// The counters that are followed. Those up to Filter say where lookups were answered.
const (
	Local Counter = iota
	Near
	Peer
	Store
	Filter
	LinkReads
	CPUSeconds
	started // this and lag are gauges, whose growth means nothing
	lag
	count
)

var series = map[string]Counter{
	`hopring_lookups_total{source="local"}`:  Local,
	`hopring_lookups_total{source="near"}`:   Near,
	`hopring_lookups_total{source="peer"}`:   Peer,
	`hopring_lookups_total{source="store"}`:  Store,
	`hopring_lookups_total{source="filter"}`: Filter,
	"hopring_link_reads_total":               LinkReads,
	"process_cpu_seconds_total":              CPUSeconds,
	"hopring_journal_lag_seconds":            lag,
	"process_start_time_seconds":             started,
}

// Counters holds a value for each Counter.
type Counters [count]float64

// Add returns c plus other.
func (c Counters) Add(other Counters) Counters {
	for i := range c {
		c[i] += other[i]
	}
	return c
}

// Sub returns c less earlier.
func (c Counters) Sub(earlier Counters) Counters {
	for i := range c {
		c[i] -= earlier[i]
	}
	return c
}

// Lookups is the number of client lookups.
func (c Counters) Lookups() float64 { return c[Local] + c[Near] + c[Peer] + c[Store] + c[Filter] }

// HitRatio is the share of lookups that needed no store read at any node. The lookups' sources
// alone would overstate it, since a peer may have read the store for its answer.
func (c Counters) HitRatio() float64 { return max(0, 1-max(c[LinkReads], c[Store])/c.Lookups()) }

// Nodes sums the growth of some nodes' counters, through restarts.
type Nodes struct {
	client *http.Client
	nodes  []*node

	mu       sync.Mutex
	worstLag float64
}

type node struct {
	url string
	// reading is held through a scrape, so that an older answer never follows a newer one.
	reading sync.Mutex
	last    Counters
	grown   Counters // guarded by Nodes.mu
}

// New follows the nodes with these ops URLs. The first Refresh counts their whole lives.
func New(urls []string, timeout time.Duration) *Nodes {
	n := &Nodes{client: &http.Client{
		Timeout:       timeout,
		Transport:     &http.Transport{DisableCompression: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for _, url := range urls {
		n.nodes = append(n.nodes, &node{url: url + "/metrics"})
	}
	return n
}

// Refresh scrapes every node, and returns the errors of those that failed.
func (n *Nodes) Refresh(ctx context.Context) []error {
	var wg sync.WaitGroup
	var failed []error
	for _, node := range n.nodes {
		wg.Go(func() {
			if err := n.scrape(ctx, node); err != nil {
				n.mu.Lock()
				defer n.mu.Unlock()
				failed = append(failed, err)
			}
		})
	}
	wg.Wait()
	return failed
}

// Follow scrapes each node at its own pace, so that a frozen one holds up no other, until stop.
// It is half a beat off a caller who reads Totals at the same pace, who thus sees one scrape a beat.
func (n *Nodes) Follow(every time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	for _, node := range n.nodes {
		wg.Go(func() {
			time.Sleep(min(every/2, time.Second))
			for tick := time.Tick(every); ; {
				_ = n.scrape(ctx, node) // nodes come and go
				select {
				case <-ctx.Done():
					return
				case <-tick:
				}
			}
		})
	}
	return func() { cancel(); wg.Wait() }
}

// Close ends idle connections.
func (n *Nodes) Close() { n.client.CloseIdleConnections() }

// Totals returns the counters of each node, and their sum, as last scraped.
func (n *Nodes) Totals() (each []Counters, sum Counters) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, node := range n.nodes {
		each, sum = append(each, node.grown), sum.Add(node.grown)
	}
	return each, sum
}

// WorstLag is the longest journal lag that any scrape has shown, in seconds.
func (n *Nodes) WorstLag() float64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.worstLag
}

func (n *Nodes) scrape(ctx context.Context, node *node) error {
	node.reading.Lock()
	defer node.reading.Unlock()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, node.url, nil)
	if err != nil {
		return err
	}
	resp, err := n.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	now, err := parse(io.LimitReader(resp.Body, 8<<20))
	if err != nil {
		return fmt.Errorf("%s (status %d): %w", node.url, resp.StatusCode, err)
	}
	if now[started] != node.last[started] || now.Lookups() < node.last.Lookups() {
		node.last = Counters{}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.worstLag = max(n.worstLag, now[lag])
	node.grown, node.last = node.grown.Add(now.Sub(node.last)), now
	return nil
}

func parse(r io.Reader) (c Counters, err error) {
	found := false
	lines := bufio.NewScanner(r)
	for lines.Scan() {
		name, value, _ := strings.Cut(lines.Text(), " ")
		counter, ok := series[name]
		if !ok {
			continue
		}
		if c[counter], err = strconv.ParseFloat(value, 64); err != nil || !(c[counter] >= 0 && c[counter] < 1e18) {
			return c, fmt.Errorf("%s has the value %.40q", name, value)
		}
		found = found || counter == LinkReads
	}
	if lines.Err() == nil && !found {
		return c, fmt.Errorf("no hopring metrics")
	}
	return c, lines.Err()
}
