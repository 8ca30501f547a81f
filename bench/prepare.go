package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"hopring/internal/retry"

	"golang.org/x/sync/errgroup"

	"hopring/bench/internal/load"
	"hopring/bench/internal/workload"
	"hopring/internal/client"
	"hopring/internal/wire"
)

// prepare does everything that can fail: files first, then targets, the key and the links.
func (s *session) prepare(ctx context.Context, pattern workload.Pattern) (err error) {
	opts := workload.Options{Pattern: pattern, Seed: s.cfg.Seed, ZipfExponent: s.cfg.ZipfExponent, Key: s.cfg.Key, Headers: s.headers}
	opts.Domain = s.cfg.addedDomain()
	if s.cfg.Workload == "mix" {
		opts.ReadsPerWrite = s.cfg.ReadsPerWrite
	}
	if err := s.readFiles(); err != nil {
		return err
	}
	target, err := s.reach(ctx)
	if err != nil {
		return err
	}
	if s.links == nil || opts.ReadsPerWrite > 0 {
		api, err := client.New(target.URL.String(), s.cfg.Key)
		if err != nil {
			return err
		}
		defer api.Close()
		if _, err := api.Me(ctx); wire.StatusOf(err) == http.StatusUnauthorized {
			return fmt.Errorf("%s refuses the key (%w): pass one that it accepts with --key", target.URL, err)
		} else if err != nil {
			return fmt.Errorf("checking the key at %s: %w", target.URL, err)
		}
		if s.links == nil {
			if err := s.seed(ctx, api.On(opts.Domain)); err != nil {
				return err
			}
		}
	}
	if err := s.checkLinks(ctx, target); err != nil {
		return err
	}
	if s.trace.Narrow(s.links); s.trace.Skipped > 0 {
		s.notef("The trace has %s visits. Its other %s lines are not redirects of known links, and are left out.", commas(len(s.trace.Clicks)), commas(s.trace.Skipped))
	}
	opts.Trace = s.trace.Clicks
	s.workload, err = workload.New(s.links, opts)
	return err
}

func (s *session) checkLinks(ctx context.Context, target *load.Target) error {
	if s.cfg.LinksFile == "" {
		return nil
	}
	if s.cfg.firstVisits() && len(s.links) < s.cfg.runs() {
		return fmt.Errorf("%s has too few links for %d runs of first visits", s.cfg.LinksFile, s.cfg.runs())
	}
	if status, _ := target.Probe(ctx, s.links[0].Path(), s.cfg.Timeout); status == http.StatusNotFound {
		return fmt.Errorf("%s does not know %q, the first link of %s: if the file is from another store or --domain, give --links-file a new name",
			target.URL, s.links[0].Code, s.cfg.LinksFile)
	}
	return nil
}

func (s *session) readFiles() (err error) {
	if s.cfg.Trace != "" {
		if s.trace, err = workload.ReadTrace(s.cfg.Trace); err != nil {
			return fmt.Errorf("--trace: %w", err)
		}
		if s.cfg.Speed > 0 {
			s.trace.Sort()
			if clicks := s.trace.Clicks; clicks[0].Time == 0 && len(clicks) > 1 && clicks[1].Time == 0 {
				return errors.New(`--speed needs a "time" on every line of the trace`)
			}
		}
	}
	if s.cfg.LinksFile != "" {
		if s.links, err = workload.ReadLinksOn(s.cfg.LinksFile, s.cfg.addedDomain()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("--links-file: %w", err)
		}
	}
	return nil
}

// reach checks the targets and their metrics, and returns a target to seed.
func (s *session) reach(ctx context.Context) (*load.Target, error) {
	if s.cfg.WatchReady {
		s.unwatch = load.Watch(s.targets, s.cfg.Timeout, s.onRotation)
	}
	target, err := s.readyTarget(ctx)
	if err != nil {
		return nil, err
	}
	switch failed := s.nodes.Refresh(ctx); {
	case len(failed) > 0 && len(s.cfg.Ops) > 0 && (!s.cfg.WatchReady || len(failed) == len(s.ops)):
		return nil, fmt.Errorf("--ops: %w", failed[0])
	case len(s.cfg.Ops) == 0 && len(s.ops)-len(failed) < len(s.targets):
		s.notef("The hit ratio and store reads need every node's metrics: name their --ops-listen addresses with --ops.")
	}
	return target, nil
}

// readyTarget requires every target to be ready, or any one if their readiness is watched. It asks
// afresh, because one that is in rotation may have begun to drain since.
func (s *session) readyTarget(ctx context.Context) (*load.Target, error) {
	var first error
	for _, t := range s.targets {
		switch status, err := t.Probe(ctx, "/readyz", s.cfg.Timeout); {
		case err != nil:
			first = cmp.Or(first, fmt.Errorf("cannot reach %s: %w (is a node running there? --server names the targets)", t.URL, err))
		case status == http.StatusServiceUnavailable || s.cfg.WatchReady && status != http.StatusOK:
			first = cmp.Or(first, fmt.Errorf("%s is not ready: /readyz answers %d", t.URL, status))
		case s.cfg.WatchReady:
			return t, nil
		}
		if first != nil && !s.cfg.WatchReady {
			break
		}
	}
	return s.targets[0], first
}

func (s *session) seed(ctx context.Context, api *client.Client) (err error) {
	if s.links = s.trace.Links(); s.links == nil {
		count := s.cfg.Links
		if s.cfg.firstVisits() {
			count *= s.cfg.runs()
		}
		s.links = make([]workload.Link, count)
		for i := range s.links {
			s.links[i].LongURL = workload.Destination(uint64(i))
		}
	}
	for i := range s.links {
		s.links[i].Domain = s.cfg.addedDomain()
	}
	if s.cfg.LinksFile == "" {
		return s.create(ctx, api)
	}
	// The file is made first, so that a bad path costs no seeding, and appears only when whole.
	file, err := os.CreateTemp(filepath.Dir(s.cfg.LinksFile), ".links-*")
	if err != nil {
		return fmt.Errorf("--links-file: %w", err)
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := s.create(ctx, api); err != nil {
		return err
	}
	if err := errors.Join(workload.WriteLinks(file, s.links), file.Close()); err != nil {
		return fmt.Errorf("--links-file: %w", err)
	}
	return os.Rename(file.Name(), s.cfg.LinksFile)
}

func (s *session) create(ctx context.Context, api *client.Client) error {
	const batch = 500
	api.OnWait = func(cause *wire.Problem, _ time.Duration) { s.progress.tickf("seeding: waiting after %q", cause) }
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	var done atomic.Int64
	for links := range slices.Chunk(s.links, batch) {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			err := createBatch(ctx, api, links)
			s.progress.tickf("seeding: %s of %s links", commas(done.Add(int64(len(links)))), commas(len(s.links)))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("seeding links: %w", err)
	}
	return nil
}

// createBatch gives links their codes, and their destinations as the node spells them.
func createBatch(ctx context.Context, api *client.Client, links []workload.Link) error {
	var missing []*workload.Link
	for i := range links {
		missing = append(missing, &links[i])
	}
	for attempt := 1; len(missing) > 0; attempt++ {
		var in []wire.NewLink
		for _, l := range missing {
			in = append(in, wire.NewLink{LongURL: l.LongURL})
		}
		results, err := api.CreateBatch(ctx, in)
		if err != nil {
			return err
		}
		for i, r := range results {
			if r.Link != nil {
				missing[i].Code, missing[i].LongURL = r.Link.Code, r.Link.LongURL
			} else if r.Status != http.StatusServiceUnavailable || attempt == 5 {
				return fmt.Errorf("%.200q was refused: %w", missing[i].LongURL, r.Error)
			}
		}
		if missing = slices.DeleteFunc(missing, func(l *workload.Link) bool { return l.Code != "" }); len(missing) > 0 {
			retry.Sleep(ctx, time.Second) // a busy store
		}
	}
	return nil
}
