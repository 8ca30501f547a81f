package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"hopring/bench/internal/load"
	"hopring/bench/internal/proc"
	"hopring/bench/internal/workload"
)

// ResizeConfig describes the resize scenario. Start from DefaultResizeConfig.
type ResizeConfig struct {
	// Binary is the hopring to run.
	Binary string
	// Cassandra is a comma-separated list of hosts. The seeded links stay in Keyspace.
	Cassandra, Keyspace string
	// ServeFlags go to every node, after the scenario's own.
	ServeFlags []string
	// Cold turns the hand-over and the saved cache off, to show what they save.
	Cold  bool
	Links int
	Rate  float64
	// Settle is the least time for which a step is watched once its node is ready or gone.
	Settle time.Duration
	// LogDir keeps the nodes' logs. By default they are deleted unless the run fails.
	LogDir   string
	Progress io.Writer
}

// DefaultResizeConfig takes about three minutes, and two cores with Cassandra on them.
func DefaultResizeConfig() ResizeConfig {
	return ResizeConfig{Keyspace: "hopring_bench", Links: 5000, Rate: 600, Settle: 8 * time.Second}
}

// Validate reports the first setting that makes no sense. It contacts nothing.
func (c ResizeConfig) Validate() error {
	switch {
	case c.Cassandra == "":
		return errors.New("--cassandra must name the hosts of a Cassandra cluster, which the nodes share")
	case c.Rate == 0:
		return errors.New("--rate must be more than 0")
	case c.Settle < time.Second:
		return errors.New("--settle must be at least 1s")
	}
	return c.load([]string{"localhost"}, nil).Validate()
}

func (c ResizeConfig) load(targets, ops []string) Config {
	cfg := DefaultConfig()
	cfg.Targets, cfg.Ops, cfg.WatchReady, cfg.Progress = targets, ops, true, c.Progress
	cfg.Workload, cfg.Links, cfg.Rate, cfg.Connections = "mix", c.Links, c.Rate, 32*len(targets)
	return cfg
}

// Resize starts a ring of real nodes on loopback. Under steady checked load with creates and edits
// it grows from three nodes to five, shrinks to three, restarts each, kills one and freezes one.
// An error means that the load never began.
func Resize(ctx context.Context, cfg ResizeConfig) (report *Report, err error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	dir := cfg.LogDir
	if dir != "" {
		err = os.MkdirAll(dir, 0o755)
	} else if dir, err = os.MkdirTemp("", "hopring-resize-"); err == nil {
		defer func() {
			if report == nil || report.Passed || report.Interrupted {
				os.RemoveAll(dir)
			}
		}()
	}
	if err != nil {
		return nil, fmt.Errorf("--log-dir: %w", err)
	}
	// The caches hold every link, but the near caches do not, or they would hide a cold resize.
	flags := []string{"--cassandra", cfg.Cassandra, "--keyspace", cfg.Keyspace, "--drain-delay", "1s",
		"--cache-size", strconv.Itoa(max(4<<20, 400*cfg.Links))}
	if cfg.Cold {
		flags = append(flags, "--handover-rate", "0")
	}
	nodes, err := proc.NewNodes(dir, 5, true, []string{cfg.Binary}, append(flags, cfg.ServeFlags...)...)
	if err != nil {
		return nil, err
	}
	defer nodes.Kill()
	if cfg.Cold {
		nodes.Setenv("HOPRING_CACHE_SAVE=0") // as a flag, it would stop a Binary of the first release
	}

	s := newSession(cfg.load(nodes.Addresses()))
	defer s.close()
	s.cfg.Key, s.onRotation = nodes.Key, func(*load.Target) {}
	s.progress.linef("starting three nodes")
	if err := nodes.Start(ctx, 3); err != nil {
		return nil, err
	}
	if err := s.prepare(ctx, workload.Cycle); err != nil {
		return nil, err
	}
	s.warmUp(ctx)

	// Three requests of four go through the links in turn.
	cycle := time.Duration(float64(cfg.Links) / (0.75 * cfg.Rate) * float64(time.Second))
	report = newScenario(s, nodes, max(cfg.Settle, cycle+time.Second)).run(ctx)
	report.Settings.Workload = "resize"
	if cfg.Cold {
		report.Settings.Workload = "cold resize"
	}
	report.judgeSteps(cfg.Cold)
	if s.finish(ctx, report); !report.Passed && !report.Interrupted {
		report.notef("The nodes' logs are in %s.", dir)
	}
	return report, nil
}

// The limits of a resize that nobody notices.
const (
	maxReadShare = 0.02
	maxRecovery  = 2.0
)

func (r *Report) judgeSteps(cold bool) {
	for _, s := range r.Steps {
		if share := ratio(s.StoreReads, s.Moved); s.Planned && !cold && share > maxReadShare {
			r.failf("%s caused store reads for %s of the links that moved, and the limit is %g%%", s.Name, percent(share), 100*maxReadShare)
		}
		if s.Fault && !within(s.Recovery, 0, maxRecovery) {
			r.failf("p99 was not back to normal within %g s of %s", maxRecovery, s.Name)
		}
	}
}
