package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"hopring/bench"
)

func init() { register(newBenchCommand) }

func newBenchCommand() *cobra.Command {
	cfg := bench.DefaultConfig()
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Put load on nodes and check every answer",
		Long: `Seeds links, warms up, puts load on the nodes and reports. Every answer is checked, and no
redirect is followed. The exit status is 1 if an answer was wrong or a threshold was missed.
Ctrl-C ends the run early and still reports.

The seeded links stay in the store. --links-file lets later runs reuse them.`,
		Example: `  hopring bench
  hopring bench --rate 20000 --duration 1m --max-p99 5ms --html report.html
  hopring bench --server http://10.0.0.1:8080,http://10.0.0.2:8080 --key KEY --workload mix
  hopring bench --search-p99 10ms --duration 5s --links-file links.jsonl
  hopring bench --trace clicks.jsonl --once`,
		Args: cobra.NoArgs,
	}
	conn, flags := new(clientFlags), cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&cfg.Targets, "server", cfg.Targets, "`URLs` of the targets, separated by commas or repeated (HOPRING_SERVER)")
	flags.StringVar(&conn.key, "key", "", "API key to seed and write with (HOPRING_KEY); for targets on this machine, the admin key in --data-dir by default")
	flags.StringVar(&conn.dataDir, "data-dir", "./hopring-data", "`directory` of a local node, for its admin key")
	flags.StringSliceVar(&cfg.Ops, "ops", nil, "the nodes' --ops-listen `addresses`, for the hit ratio and store reads (default port 8081 of each target on port 8080)")
	flags.BoolVar(&cfg.WatchReady, "watch-ready", false, "send only to targets whose /readyz answers 200, as a load balancer does")

	flags.StringVar(&cfg.Workload, "workload", cfg.Workload, "uniform, zipf, viral, flood, mix or replay")
	flags.Uint64Var(&cfg.Seed, "seed", cfg.Seed, "seed of the workload")
	flags.IntVar(&cfg.Links, "links", cfg.Links, "how many links to seed")
	flags.StringVar(&cfg.LinksFile, "links-file", "", "reuse the links in this `file`, or save them there if it does not exist")
	flags.Float64Var(&cfg.ZipfExponent, "zipf", cfg.ZipfExponent, "`exponent` of the zipf and mix workloads")
	flags.IntVar(&cfg.ReadsPerWrite, "reads-per-write", cfg.ReadsPerWrite, "reads for each create or edit in the mix")
	flags.StringVar(&cfg.Trace, "trace", "", "JSON Lines `file` of clicks to replay")
	flags.BoolVar(&cfg.Once, "once", false, "replay the trace exactly once, with no warm-up")
	flags.Float64Var(&cfg.Speed, "speed", 0, "replay the trace once, at this `multiple` of its own pace")

	flags.IntVarP(&cfg.Connections, "connections", "c", cfg.Connections, "connections, shared out among the targets")
	flags.DurationVarP(&cfg.Duration, "duration", "d", cfg.Duration, "length of the run, or of each trial of a search")
	flags.Uint64VarP(&cfg.Requests, "requests", "n", 0, "send exactly this many requests, however long it takes")
	flags.DurationVar(&cfg.Warmup, "warmup", cfg.Warmup, "unmeasured load after one visit to every link; 0 skips both")
	flags.DurationVar(&cfg.Timeout, "timeout", cfg.Timeout, "longest wait for an answer, and for a free connection")
	flags.Float64VarP(&cfg.Rate, "rate", "r", 0, "requests a second, in an open loop (default a closed loop)")
	flags.Float64Var(&cfg.RampTo, "ramp-to", 0, "go from --rate to this `rate` over the run")
	flags.DurationVar(&cfg.SearchP99, "search-p99", 0, "find the highest rate that keeps this p99")

	flags.DurationVar(&cfg.MaxP99, "max-p99", 0, "fail if the p99 of reads is higher")
	flags.DurationVar(&cfg.MaxP999, "max-p999", 0, "fail if the p99.9 of reads is higher")
	flags.Float64Var(&cfg.MinRate, "min-rate", 0, "fail if fewer answers a second come")
	flags.Float64Var(&cfg.MaxFailed, "max-failed", 0, "`percent` of requests that may fail or go unsent")
	output := addBenchOutput(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if cfg.Trace != "" && !flags.Changed("workload") {
			cfg.Workload = "replay"
		}
		if err := cfg.Validate(); err != nil {
			return usageError{err}
		}
		// The local admin key is used only if every target is on this machine.
		for _, target := range cfg.Targets {
			if !strings.Contains(target, "://") {
				target = "http://" + target
			}
			if cfg.Key, err = conn.apiKey(target); err != nil {
				return err
			} else if cfg.Key == "" {
				break
			}
		}
		return output.run(cmd, func(progress io.Writer) (*bench.Report, error) {
			cfg.Progress = progress
			return bench.Run(cmd.Context(), cfg)
		})
	}
	cmd.AddCommand(newBenchCompareCommand(), newBenchResizeCommand())
	return cmd
}

type benchOutput struct {
	json, quiet bool
	html        string
}

func addBenchOutput(cmd *cobra.Command) *benchOutput {
	o := new(benchOutput)
	cmd.Flags().BoolVar(&o.json, "json", false, "print the report as JSON, which bench compare reads")
	cmd.Flags().StringVar(&o.html, "html", "", "also write the report, with plots, to this `file`")
	cmd.Flags().BoolVarP(&o.quiet, "quiet", "q", false, "show no progress")
	return o
}

func (o *benchOutput) run(cmd *cobra.Command, run func(progress io.Writer) (*bench.Report, error)) (err error) {
	// The page is opened first, so that a bad path does not waste a run, and renamed last, so that
	// a run that fails to start does not destroy the last report.
	var page *os.File
	if o.html != "" {
		if info, err := os.Stat(o.html); err == nil && !info.Mode().IsRegular() {
			return usageErrorf("--html: %s is not a regular file", o.html)
		}
		if page, err = os.CreateTemp(filepath.Dir(o.html), ".report-*"); err != nil {
			return fmt.Errorf("--html: %w", err)
		}
		defer os.Remove(page.Name())
		defer page.Close()
	}
	progress := cmd.ErrOrStderr()
	if o.quiet {
		progress = nil
	}
	report, err := run(progress)
	if err != nil {
		return err
	}
	if o.json {
		err = printJSON(cmd, report)
	} else {
		err = report.WriteText(cmd.OutOrStdout())
	}
	if page != nil {
		if failed := errors.Join(report.WriteHTML(page), page.Chmod(0o644), page.Close()); failed != nil {
			return fmt.Errorf("--html: %w", failed)
		}
		err = errors.Join(err, os.Rename(page.Name(), o.html))
	}
	if err == nil && !report.Passed {
		return fmt.Errorf("the run failed: %s", strings.Join(report.Failures, "; "))
	}
	return err
}
