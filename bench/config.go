package bench

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"hopring/bench/internal/load"
	"hopring/bench/internal/workload"
	"hopring/internal/hostname"
)

// Config describes a run. Start from DefaultConfig. Errors name the flags of `hopring bench`, whose
// help explains them.
type Config struct {
	// Targets are the base URLs of nodes that share one store. The first that is ready is seeded.
	Targets []string
	// Key is needed to seed links and to write.
	Key string
	// Ops are the base URLs of the nodes' /metrics. By default, port 8081 of each target on 8080.
	Ops []string
	// WatchReady sends only to targets whose /readyz answers 200.
	WatchReady bool

	// Workload is uniform, zipf, viral, flood, mix, first or replay.
	Workload      string
	Seed          uint64
	ZipfExponent  float64
	ReadsPerWrite int
	// Links is how many to seed, unless LinksFile exists. Seeded links are saved to LinksFile.
	Links     int
	LinksFile string
	// Trace is the clicks or access log to replay. Once plays it exactly once, with no warm-up. Speed,
	// if set, does so at that multiple of the trace's own pace.
	Trace string
	Once  bool
	Speed float64

	// Connections are shared out among the targets.
	Connections int
	Timeout     time.Duration
	// Warmup follows one visit to every link. Zero skips both.
	Warmup time.Duration
	// Duration is the length of the run, or of each trial of a search. Requests overrides it.
	Duration time.Duration
	Requests uint64
	// Rate, in requests a second, opens the loop. RampTo is the rate at the end, if it differs.
	Rate, RampTo float64
	// SearchP99 looks for the highest rate that keeps this p99.
	SearchP99 time.Duration

	// A wrong answer always fails a run. So does missing one of these, where zero is no limit.
	MaxP99, MaxP999 time.Duration
	MinRate         float64
	// MaxFailed is the percentage of requests that may fail or go unsent.
	MaxFailed float64

	// Progress, if set, gets a line a second, rewritten in place if it is a terminal.
	Progress io.Writer

	// NewConnections sends each request on a connection of its own.
	NewConnections bool
	// Headers, each as "Name: value", go with every visit.
	Headers []string
	// Repeat is the number of runs in the report. Zero means one.
	Repeat int
	// Domain is the added short domain that the links are on. Visits name it as their Host, unless Headers has one.
	Domain string
}

// DefaultConfig is a closed loop of ten seconds against a node on its default port.
func DefaultConfig() Config {
	return Config{
		Targets:  []string{"http://127.0.0.1:8080"},
		Workload: "zipf", Seed: 1, ZipfExponent: 0.99, ReadsPerWrite: 100, Links: 10_000,
		Connections: 64, Timeout: 5 * time.Second, Warmup: 2 * time.Second, Duration: 10 * time.Second,
	}
}

var patterns = map[string]workload.Pattern{
	"uniform": workload.Uniform, "zipf": workload.Zipf, "viral": workload.Viral,
	"flood": workload.Flood, "mix": workload.Zipf, "first": workload.First, "replay": workload.Replay,
}

const maxRate = 1e7

// within is false for NaN.
func within(v, low, high float64) bool { return v >= low && v <= high }

func isRate(v float64) bool { return v == 0 || within(v, 0.01, maxRate) }

// Validate reports the first setting that makes no sense. It contacts nothing.
func (c Config) Validate() error {
	for flag, urls := range map[string][]string{"--server": c.Targets, "--ops": c.Ops} {
		for _, text := range urls {
			if _, err := load.ParseURL(text); err != nil {
				return fmt.Errorf("%s: %w", flag, err)
			}
		}
	}
	if _, err := workload.ParseHeaders(c.Headers); err != nil {
		return fmt.Errorf("--header: %w", err)
	}
	if _, err := hostname.Parse(c.Domain); c.Domain != "" && err != nil {
		return fmt.Errorf("--domain: %w", err)
	}
	pattern, known := patterns[c.Workload]
	once, first := c.Once || c.Speed != 0, pattern == workload.First
	for _, rule := range []struct {
		broken  bool
		message string
	}{
		{len(c.Targets) == 0, "--server: name at least one target"},
		{strings.ContainsFunc(c.Key, unicode.IsControl), "--key has a control character in it"},
		{!known, "--workload must be one of " + strings.Join(slices.Sorted(maps.Keys(patterns)), ", ")},
		{(c.Workload == "replay") != (c.Trace != ""), "--workload replay and --trace FILE go together"},
		{!within(c.ZipfExponent, 0.01, 5), "--zipf must be from 0.01 to 5"},
		{c.ReadsPerWrite < 1, "--reads-per-write must be at least 1"},
		{c.Links < 1 || c.Links > 100_000_000, "--links must be from 1 to 100000000"},
		{c.Connections < len(c.Targets) || c.Connections > 100_000, "--connections must be at least the number of targets, and at most 100000"},
		{c.Timeout <= 0, "--timeout must be more than 0"},
		{c.Warmup < 0, "--warmup cannot be negative"},
		{c.Duration <= 0, "--duration must be more than 0"},
		{!isRate(c.Rate), "--rate must be from 0.01 to 10000000 requests a second, or 0 for a closed loop"},
		{!isRate(c.RampTo), "--ramp-to must be from 0.01 to 10000000 requests a second"},
		{c.RampTo != 0 && c.Rate == 0, "--ramp-to needs a --rate to start from"},
		{c.RampTo != 0 && (once || c.Requests > 0), "--ramp-to lasts for --duration, so it cannot go with --once or --requests"},
		{c.Speed != 0 && !within(c.Speed, 0.001, 1e6), "--speed must be from 0.001 to 1000000"},
		{once && c.Trace == "", "--once and --speed need --trace FILE"},
		{once && c.Requests > 0, "--once and --speed play the whole trace, so they cannot go with --requests"},
		{c.Speed != 0 && c.Rate != 0, "--speed and --rate both set the pace: choose one"},
		{c.SearchP99 < 0, "--search-p99 cannot be negative"},
		{c.SearchP99 > 0 && (c.Rate != 0 || once || c.Requests > 0), "--search-p99 chooses its own rates, so it cannot go with --rate, --once, --speed or --requests"},
		{c.Repeat < 0 || c.Repeat > 100, "--repeat must be from 1 to 100"},
		{c.Repeat > 1 && c.SearchP99 > 0, "--search-p99 makes runs of its own, so it cannot go with --repeat"},
		{first && (c.Requests > 0 || c.RampTo != 0 || c.SearchP99 > 0), "--workload first visits each of --links once, so it cannot go with --requests, --ramp-to or --search-p99"},
		{first && c.Links*c.Repeat > 100_000_000, "--workload first seeds --links for each of --repeat, which must come to at most 100000000"},
		{c.MaxP99 < 0 || c.MaxP999 < 0, "--max-p99 and --max-p999 cannot be negative"},
		{!isRate(c.MinRate), "--min-rate must be from 0.01 to 10000000 requests a second"},
		{!within(c.MaxFailed, 0, 100), "--max-failed must be a percentage from 0 to 100"},
	} {
		if rule.broken {
			return errors.New(rule.message)
		}
	}
	return nil
}

// addedDomain is Domain as a node spells it, or "" for the default one.
func (c Config) addedDomain() string {
	name, _ := hostname.Parse(c.Domain)
	return hostname.Namespace(name)
}

func (c Config) runs() int { return max(c.Repeat, 1) }

func (c Config) firstVisits() bool { return patterns[c.Workload] == workload.First }
