package main

import (
	"io"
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
		Long: `Seeds links, warms up, puts load on the nodes and reports. No redirect is followed, and no request
is repeated. Ctrl-C ends the run early and still reports. The seeded links stay in the store, and
--links-file lets later runs reuse them.

The exit status is 1 for a missed threshold, a wrong destination, a 404 or 410 for a live link, or a
destination that was replaced over 1s before. Other statuses, timeouts and unsent requests count
against --max-failed, and stay in the percentiles.

Without --rate each connection waits for its answer, which finds the top rate and hides stalls. With
it, latency counts from the planned time of sending. With --new-connections it includes connecting
and a full TLS handshake. Away from loopback, ports then run out at about 450 a second for each
target, unless net.ipv4.tcp_tw_reuse is 1. On Linux, SSL_CERT_FILE names a certificate to trust.

Workloads:
  zipf      links by Zipf's law
  uniform   every link alike
  viral     90% for one link
  flood     unknown codes, which must answer 404; on Cassandra, use many connections
  mix       zipf with creates and edits; two runs at once need separate links
  first     each link once, with no warm-up
  replay    the redirects in --trace, all on one domain, so filter a log of several by host

A file of links has one {"code", "long_url"} a line, hottest first, or is an export. Without one,
each code of a trace gets a new link. A file of clicks has one of these a line, and needs only code:
  {"time": 1700000000.5, "code": "spring", "long_url": "...", "user_agent": "...", "referrer": "..."}`,
		Example: `  hopring bench
  hopring bench --rate 20000 --duration 1m --max-p99 5ms --html report.html
  hopring bench --server http://10.0.0.1:8080,http://10.0.0.2:8080 --key KEY --workload mix
  hopring bench --search-p99 10ms --duration 5s --links-file links.jsonl
  hopring bench --new-connections --header 'Accept-Language: de' --repeat 6
  hopring bench --domain go.example.com --workload mix
  hopring bench --trace access.log --once
  hopring bench --links-file export.csv --trace access.log --speed 60`,
		Args: cobra.NoArgs,
	}
	conn, flags := new(clientFlags), cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&cfg.Targets, "server", cfg.Targets, "`URLs` of the targets, separated by commas or repeated (HOPRING_SERVER)")
	flags.StringVar(&conn.key, "key", "", "API key to seed and write with (HOPRING_KEY); for targets on this machine, the admin key in --data-dir by default")
	flags.StringVar(&conn.dataDir, "data-dir", "./hopring-data", "`directory` of a local node, for its admin key")
	flags.StringSliceVar(&cfg.Ops, "ops", nil, "the nodes' --ops-listen `addresses`, for the hit ratio and store reads (default port 8081 of each target on port 8080)")
	flags.StringVar(&cfg.Domain, "domain", "", "an added short `domain` to seed, write and visit (default that of the base URL)")
	flags.BoolVar(&cfg.WatchReady, "watch-ready", false, "send only to targets whose /readyz answers 200, as a load balancer does")

	flags.StringVar(&cfg.Workload, "workload", cfg.Workload, "uniform, zipf, viral, flood, mix, first or replay")
	flags.Uint64Var(&cfg.Seed, "seed", cfg.Seed, "seed of the workload")
	flags.IntVar(&cfg.Links, "links", cfg.Links, "how many links to seed")
	flags.StringVar(&cfg.LinksFile, "links-file", "", "use the links in this `file`, which may be an export, or save them there if it does not exist")
	flags.Float64Var(&cfg.ZipfExponent, "zipf", cfg.ZipfExponent, "`exponent` of the zipf and mix workloads")
	flags.IntVar(&cfg.ReadsPerWrite, "reads-per-write", cfg.ReadsPerWrite, "reads for each create or edit in the mix")
	flags.StringVar(&cfg.Trace, "trace", "", "`file` to replay: hopring's access log, nginx's combined log, or JSON Lines of clicks")
	flags.BoolVar(&cfg.Once, "once", false, "replay the trace exactly once, with no warm-up")
	flags.Float64Var(&cfg.Speed, "speed", 0, "replay the trace once, at this `multiple` of its own pace")

	flags.IntVarP(&cfg.Connections, "connections", "c", cfg.Connections, "connections, shared out among the targets")
	flags.BoolVar(&cfg.NewConnections, "new-connections", false, "open a connection for each request, as most visitors do")
	flags.StringArrayVarP(&cfg.Headers, "header", "H", nil, "send this `header` with every visit, as in 'Host: go.example.com'; may be repeated")
	flags.IntVar(&cfg.Repeat, "repeat", 1, "make this many `runs` for one report; bench compare needs 4 or more to tell change from noise")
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
		if cfg.Repeat == 0 {
			return usageErrorf("--repeat must be at least 1")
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
