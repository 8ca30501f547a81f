package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/bench/internal/proc"
	"hopring/internal/client"
	"hopring/internal/retry"
	"hopring/internal/wire"
)

// A keyFlood is one user key that asks for all it can, and the bystanders who use the API meanwhile.
type keyFlood struct {
	nodes         *fixture
	key, otherKey string
	code, batch   string
	http          *http.Client

	served, refused, bystanders, harmed atomic.Int64
	lag                                 float64
}

func newKeyFlood(ctx context.Context, nodes *fixture) (*keyFlood, error) {
	f := &keyFlood{nodes: nodes, http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 512}}}
	links := slices.Repeat([]wire.NewLink{{LongURL: "https://example.com/flood", Strategy: "random"}}, wire.MaxBatch)
	batch, _ := json.Marshal(wire.Batch{URLs: links}) // strings always encode
	f.batch = string(batch)
	admin, err := client.New("http://"+nodes.All[0].Listen, nodes.Key)
	if err != nil {
		return nil, err
	}
	defer admin.Close()
	for key, count := range map[*string]int{&f.key: floodedLinks, &f.otherKey: 50} {
		made, err := admin.CreateKey(ctx, wire.NewKey{})
		if err != nil {
			return nil, err
		}
		*key = made.Key
		user, _ := client.New("http://"+nodes.All[0].Listen, made.Key) // the admin's has the same URL
		defer user.Close()
		for range (count-1)/wire.MaxBatch + 1 {
			results, err := user.CreateAll(ctx, links[:min(count, wire.MaxBatch)])
			if err != nil || results[0].Link == nil {
				return nil, fmt.Errorf("the keys' links were not made: %w", errors.Join(err, ctx.Err()))
			}
			if key == &f.key {
				f.code = results[0].Link.Code
			}
		}
	}
	return f, nil
}

// start runs the bystanders, and the flood if asked, until stop.
func (f *keyFlood) start(ctx context.Context, flooding bool) (stop func() error) {
	ctx, cancel := context.WithCancel(ctx)
	var running errgroup.Group
	loop := func(connections int, pause time.Duration, do func(n *proc.Node) error) {
		for i := range connections {
			running.Go(func() (err error) {
				for ; err == nil && retry.Sleep(ctx, pause); i += connections {
					err = do(f.nodes.All[i%len(f.nodes.All)])
				}
				return err
			})
		}
	}
	loop(1, 70*time.Millisecond, func(n *proc.Node) error {
		lag, err := metric(n, "hopring_journal_lag_seconds")
		f.lag = max(f.lag, lag)
		return err
	})
	loop(1, time.Second, func(n *proc.Node) error {
		for _, status := range []int{
			f.send(ctx, n, f.otherKey, http.MethodGet, "/api/v1/urls?limit=10", ""),
			f.send(ctx, n, f.nodes.Key, http.MethodPatch, wire.LinkPath(f.code), `{"title":"edited"}`),
		} {
			if f.bystanders.Add(1); status != http.StatusOK && ctx.Err() == nil {
				f.harmed.Add(1)
			}
		}
		return nil
	})
	for _, kind := range []struct {
		connections        int
		method, path, body string
	}{
		{258, http.MethodGet, "/api/v1/urls?limit=1000", ""},
		{18, http.MethodGet, "/api/v1/export", ""},
		{33, http.MethodGet, wire.LinkPath(f.code) + "/stats?interval=hour&from=" + time.Now().AddDate(-2, 0, 0).Format(time.DateOnly), ""},
		{33, http.MethodGet, "/api/v1/stats/top?limit=100", ""},
		{18, http.MethodPost, "/api/v1/batch", f.batch},
		{6, http.MethodPost, "/api/v1/batch", strings.Repeat(" ", 15<<20)},
	} {
		if flooding {
			loop(kind.connections, 0, func(n *proc.Node) error {
				if status := f.send(ctx, n, f.key, kind.method, kind.path, kind.body); status == http.StatusTooManyRequests {
					f.refused.Add(1)
				} else if status == http.StatusOK {
					f.served.Add(1)
				}
				return nil
			})
		}
	}
	return func() error {
		cancel()
		return errors.Join(running.Wait(), f.drained())
	}
}

// send returns 0 if there was no whole answer.
func (f *keyFlood) send(ctx context.Context, n *proc.Node, key, method, path, body string) (status int) {
	request, _ := http.NewRequestWithContext(ctx, method, "http://"+n.Listen+path, strings.NewReader(body)) // all parts are ours
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := f.http.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return 0
	}
	return response.StatusCode
}

// drained waits for the requests that the nodes are still working on, as they would spoil a quiet round.
func (f *keyFlood) drained() error {
	f.http.CloseIdleConnections()
	for _, n := range f.nodes.All {
		for deadline := time.Now().Add(proc.Patience); ; time.Sleep(200 * time.Millisecond) {
			open, err := metric(n, "hopring_connections")
			if err != nil || time.Now().After(deadline) {
				return errors.Join(err, fmt.Errorf("%s still has %.0f connections", n.Name, open))
			}
			if open == 0 {
				break
			}
		}
	}
	return nil
}
