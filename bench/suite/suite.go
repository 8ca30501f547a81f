package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"

	"hopring/bench"
	"hopring/bench/internal/proc"
	"hopring/bench/internal/workload"
	"hopring/internal/client"
	"hopring/internal/wire"
)

type suite struct {
	options
	ctx context.Context
	// root is the checkout, and dir holds what is deleted at the end.
	root, dir string
	// harnessBinary is a build of this checkout, whichever binary is measured.
	harnessBinary string
	// Prefixes of a command line that pin it to the servers' core, or to the load's.
	onServerCore, onLoadCore []string

	row     string
	figures []figure
	// Every process is ended with its row, but for those of the fixtures that rows share.
	ofRow, shared                []*proc.Process
	lone, inRing, inReleasedRing func() (*fixture, error)
	// comparisons numbers the profiles.
	comparisons int
}

func newSuite(ctx context.Context, opts options) (*suite, error) {
	s := &suite{options: opts, ctx: ctx}
	self, err := procfs.Self()
	if err != nil {
		return nil, fmt.Errorf("the suite needs Linux: %w", err)
	}
	status, err := self.NewStatus()
	if err != nil {
		return nil, err
	}
	cores := status.CpusAllowedList
	if len(cores) < 2 {
		return nil, errors.New("the suite needs two cores")
	}
	s.onServerCore = []string{"taskset", "-c", fmt.Sprint(cores[0])}
	s.onLoadCore = []string{"taskset", "-c", fmt.Sprint(cores[len(cores)-1])}

	module, err := s.output("go", "env", "GOMOD")
	if err != nil {
		return nil, err
	}
	s.root = filepath.Dir(strings.TrimSpace(module))
	s.harnessBinary = filepath.Join(s.root, "out", "bench", "hopring")
	if _, err := s.output("go", "build", "-o", s.harnessBinary, "hopring/cmd/hopring"); err != nil {
		return nil, err
	}
	s.binary = cmp.Or(s.binary, s.harnessBinary)
	s.lone, s.inRing = sync.OnceValues(s.startLone), sync.OnceValues(s.startRing)
	s.inReleasedRing = sync.OnceValues(s.startReleasedRing)
	if s.dir, err = os.MkdirTemp("", "hopring-suite-"); err != nil {
		return nil, err
	}
	return s, os.WriteFile(filepath.Join(s.dir, "wrk.lua"), wrkScript, 0o600)
}

func (s *suite) endRow() {
	for _, p := range s.ofRow {
		p.Kill()
	}
	s.ofRow = nil
}

func (s *suite) close() {
	s.ofRow = append(s.ofRow, s.shared...)
	s.endRow()
	os.RemoveAll(s.dir)
}

func (s *suite) output(command ...string) (string, error) {
	out, err := exec.CommandContext(s.ctx, command[0], command[1:]...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%.2000s", strings.Join(command, " "), err, out)
	}
	return string(out), nil
}

func (s *suite) tempFile(content io.WriterTo) (name string, _ error) {
	file, err := os.CreateTemp(s.dir, s.row)
	if err != nil {
		return "", err
	}
	_, err = content.WriteTo(file)
	return file.Name(), errors.Join(err, file.Close())
}

// fixture is some nodes, and links that they have cached.
type fixture struct {
	*proc.Nodes
	linksFile string
	links     []workload.Link
}

func (f *fixture) client() (*client.Client, error) {
	return client.New("http://"+f.All[0].Listen, f.Key)
}

// use makes the harness ask for these links.
func (f *fixture) use(links []workload.Link) error { return saveLinks(f.linksFile, links) }

func saveLinks(path string, links []workload.Link) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(workload.WriteLinks(file, links), file.Close())
}

// newNodes prepares nodes that will run on the servers' core.
func (s *suite) newNodes(n int, inRing bool, flags ...string) (*fixture, error) {
	dir, err := os.MkdirTemp(s.dir, s.row)
	if err != nil {
		return nil, err
	}
	nodes, err := proc.NewNodes(dir, n, inRing, append(slices.Clone(s.onServerCore), s.binary), flags...)
	return &fixture{Nodes: nodes, linksFile: filepath.Join(dir, "links.jsonl")}, err
}

// start starts the nodes that are not running, and has them ended with the owner's list.
func (s *suite) start(owner *[]*proc.Process, nodes ...*proc.Node) error {
	for _, n := range nodes {
		if n.Process == nil {
			err := n.Start(s.ctx)
			if *owner = append(*owner, n.Process); err != nil {
				return err
			}
		}
	}
	return nil
}

// load runs the harness against the fixture's running nodes, which must answer rightly.
func (s *suite) load(f *fixture, configure func(*bench.Config)) (*bench.Report, error) {
	cfg := bench.DefaultConfig()
	cfg.Targets, cfg.Key, cfg.LinksFile, cfg.Warmup, cfg.Timeout = nil, f.Key, f.linksFile, 0, 4*cfg.Timeout
	for _, n := range f.All {
		if n.Process != nil {
			cfg.Targets, cfg.Ops = append(cfg.Targets, n.Listen), append(cfg.Ops, n.Ops)
		}
	}
	configure(&cfg)
	report, err := bench.Run(s.ctx, cfg)
	if err == nil && !report.Passed {
		err = fmt.Errorf("the harness says: %s %q", strings.Join(report.Failures, "; "), report.Examples)
	}
	return report, errors.Join(err, s.ctx.Err())
}

// visitOnly is a warm-up that visits every link and does no more.
const visitOnly = time.Nanosecond

// seed creates links through the API, unless the fixture has a file of them, and visits each.
func (s *suite) seed(f *fixture, links int) (err error) {
	if _, err = s.load(f, func(c *bench.Config) { c.Links, c.Warmup, c.Requests = links, visitOnly, 1 }); err == nil {
		f.links, err = workload.ReadLinks(f.linksFile)
	}
	return err
}

// create makes links that the harness cannot make up.
func (s *suite) create(f *fixture, links ...wire.NewLink) (made []workload.Link, _ error) {
	c, err := f.client()
	if err != nil {
		return nil, err
	}
	defer c.Close()
	for batch := range slices.Chunk(links, wire.MaxBatch) {
		results, err := c.CreateBatch(s.ctx, batch)
		if err != nil {
			return nil, err
		}
		for i, result := range results {
			if result.Error != nil {
				return nil, result.Error
			}
			made = append(made, workload.Link{Code: result.Link.Code, LongURL: batch[i].LongURL})
		}
	}
	return made, nil
}

func (s *suite) usualLinks() int { return 100_000 / s.shrink }

// startLone starts a node with no flags, so on the embedded store and counting clicks.
func (s *suite) startLone() (*fixture, error) {
	f, err := s.newNodes(1, false)
	if err != nil {
		return nil, err
	}
	return f, s.startSeeded(&s.shared, f)
}

func (s *suite) startSeeded(owner *[]*proc.Process, f *fixture) error {
	if err := s.start(owner, f.All...); err != nil {
		return err
	}
	return s.seed(f, s.usualLinks())
}

// metric returns the sum of the series that match a pattern, at a node.
func metric(n *proc.Node, pattern string) (sum float64, err error) {
	text, err := get("http://" + n.Ops + "/metrics")
	if err != nil {
		return 0, err
	}
	found := regexp.MustCompile(`(?m)^`+pattern+` (\S+)$`).FindAllSubmatch(text, -1)
	if found == nil {
		return 0, fmt.Errorf("%s has no metric %s", n.Name, pattern)
	}
	for _, match := range found {
		value, _ := strconv.ParseFloat(string(match[1]), 64) // the client library wrote it
		sum += value
	}
	return sum, nil
}

func get(url string) ([]byte, error) {
	resp, err := (&http.Client{Timeout: proc.Patience}).Get(url)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return io.ReadAll(resp.Body)
}

// goBenchmark runs Go benchmarks, and returns their metrics by name and unit.
func (s *suite) goBenchmark(pkg, pattern, benchtime string) (map[string]map[string]float64, error) {
	out, err := s.output("env", "HOPRING_TEST_CASSANDRA="+s.cassandra, "go", "test", "-run", "^$", "-bench", pattern, "-benchtime", benchtime, "-timeout", "15m", pkg)
	if err != nil {
		return nil, err
	}
	results := map[string]map[string]float64{}
	for _, match := range regexp.MustCompile(`(?m)^Benchmark(\S+?)(?:-\d+)?\s+\d+\s+(.*)$`).FindAllStringSubmatch(out, -1) {
		results[match[1]] = map[string]float64{}
		for pair := range slices.Chunk(strings.Fields(match[2]), 2) {
			results[match[1]][pair[len(pair)-1]], _ = strconv.ParseFloat(pair[0], 64) // go test wrote it
		}
	}
	if len(results) == 0 {
		return nil, fmt.Errorf("%s has no results for %s:\n%s", pkg, pattern, out)
	}
	return results, nil
}
