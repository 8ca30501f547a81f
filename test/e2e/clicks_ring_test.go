package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"hopring/bench"
	"hopring/internal/clicks"
	"hopring/internal/clicks/pipeline"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testclicks"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// HOPRING_TEST_TRACE replays a file in place of a made-up trace, and HOPRING_TEST_CLICKS is the least
// number of clicks to send across each upheaval.

func clickRing(t *testing.T, args ...string) []*testnode.Node {
	return testnode.Ring(t, 3, append(args, "--drain-delay", "1s",
		"--cassandra", strings.Join(testcassandra.Hosts(t), ","), "--keyspace", testcassandra.SharedKeyspace(t))...)
}

func restartEach(nodes []*testnode.Node) {
	for _, n := range nodes {
		n.Stop()
		n.Start()
	}
}

func TestClicksInCassandra(t *testing.T) {
	t.Parallel()
	nodes := clickRing(t, "--click-flush", "1s")
	checkDestinations := clickDestinations(t, nodes)
	replayClicks(t, nodes)
	checkDestinations()
	countAcross(t, nodes, func() { restartEach(nodes) })
	checkDestinations()
}

func TestClicksThroughKafka(t *testing.T) {
	t.Parallel()
	testcassandra.Hosts(t)
	house, kafka := testclicks.ClickHouse(t, "debian"), testclicks.Kafka(t)
	secure := []string{"--kafka", kafka.SecureAddress, "--kafka-ca", kafka.CAFile, "--kafka-user", "hopring", "--kafka-password", "secret", "--clickhouse", house.Address}
	nodes := clickRing(t, secure...)
	consumer := startConsumer(t, append(secure, "--kafka-sasl", "plain"))

	producer, err := kgo.NewClient(kgo.SeedBrokers(kafka.Address), kgo.DefaultProduceTopic("hopring-clicks"))
	clickCheck(t, err)
	defer producer.Close()
	checkDestinations := clickDestinations(t, nodes)
	replayClicks(t, nodes)
	checkDestinations()
	clickCheck(t, producer.ProduceSync(t.Context(), kgo.StringRecord("not JSON"), kgo.StringRecord(`{"v":1}`), &kgo.Record{}).FirstErr())
	consumer.awaitMetric("malformed_total", 3)
	consumer.awaitReadiness(http.StatusOK, "ok")
	consumer.awaitMetric("healthy", 1)

	countAcross(t, nodes, func() {
		// The consumer dies holding events that it could not insert, and so must not have committed.
		house.Kill()
		testenv.Eventually(t, time.Minute, "an insert to fail", func() bool { return strings.Contains(consumer.output(), "cannot write to ClickHouse") })
		consumer.awaitReadiness(http.StatusServiceUnavailable, "cannot write to ClickHouse: --clickhouse "+house.Address)
		consumer.end(syscall.SIGKILL)
		kafka.Kill()
		consumer = startConsumer(t, secure)
		kafka.Start()
		house.Start()
		restartEach(nodes)
	}, func(sent int64) {
		// A new group delivers every event again.
		if status := consumer.end(syscall.SIGTERM); status != 0 {
			t.Errorf("the consumer exited with status %d", status)
		}
		consumer = startConsumer(t, append(secure, "--kafka-group", "again"))
		consumer.awaitMetric("events_total", sent)
	})
	checkDestinations()
	eraseThroughKafka(t, testnode.Start(t, append(secure, "--click-flush", "100ms")...), house.Address)
}

// eraseThroughKafka asks ClickHouse itself, as the API would hide the clicks of a deleted link anyway.
func eraseThroughKafka(t *testing.T, n *testnode.Node, address string) {
	house, err := pipeline.NewClickHouse(address, 0, time.Now)
	clickCheck(t, err)
	defer house.Close()
	hers, his := clickLink(t, n), clickLink(t, n)
	_, err = n.Client().Edit(t.Context(), hers, map[string]any{"owner": "leaver"}, 0)
	clickCheck(t, err)
	for _, code := range []string{hers, his} {
		click(t, n, "GET", code)
		awaitClicks(t, n, code, 1)
	}
	clickCheck(t, n.Client().EraseOwner(t.Context(), "leaver", "", func(wire.OwnerStep) {}))
	for code, want := range map[string]int64{hers: 0, his: 1} {
		left, err := house.Stats(t.Context(), code, time.Now().Add(-24*time.Hour), time.Now().Add(2*time.Hour))
		clickCheck(t, err)
		if left.People != want {
			t.Errorf("after the erasure ClickHouse has %d clicks of %s, want %d", left.People, code, want)
		}
	}
}

type clickConsumer struct {
	*testing.T
	cmd      *exec.Cmd
	ops, log string
}

func startConsumer(t *testing.T, args []string) *clickConsumer {
	c := &clickConsumer{T: t, ops: testnode.FreeAddr(t), log: filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(c.log)
	clickCheck(t, err)
	defer log.Close()
	c.cmd = exec.Command(testenv.Binary(t), append([]string{"consume", "--ops-listen", c.ops}, args...)...)
	c.cmd.Stderr = log
	clickCheck(t, c.cmd.Start())
	t.Cleanup(func() {
		if c.end(syscall.SIGKILL); t.Failed() || strings.Contains(c.output(), "DATA RACE") {
			t.Errorf("a consumer's log:\n%s", c.output())
		}
	})
	return c
}

// output is the log, and the metrics while the consumer runs.
func (c *clickConsumer) output() string {
	text, _ := os.ReadFile(c.log)
	if c.cmd.ProcessState != nil {
		return string(text)
	}
	response, err := http.Get("http://" + c.ops + "/metrics")
	if err != nil {
		return string(text)
	}
	defer response.Body.Close()
	metrics, _ := io.ReadAll(response.Body)
	return string(text) + string(metrics)
}

func (c *clickConsumer) awaitMetric(name string, least int64) {
	c.Helper()
	testenv.Eventually(c, 5*time.Minute, fmt.Sprint(name, " to reach ", least), func() bool {
		var value float64
		_, rest, _ := strings.Cut(c.output(), "\nhopring_consumer_"+name)
		_, err := fmt.Sscan(rest, &value)
		return err == nil && value >= float64(least)
	})
}

func (c *clickConsumer) awaitReadiness(status int, text string) {
	c.Helper()
	testenv.Eventually(c, time.Minute, fmt.Sprint("/readyz to answer ", status, " ", text), func() bool {
		response, err := http.Get("http://" + c.ops + "/readyz")
		clickCheck(c.T, err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return response.StatusCode == status && bytes.HasPrefix(body, []byte(text))
	})
}

func (c *clickConsumer) end(signal syscall.Signal) (status int) {
	if c.cmd.Process.Signal(signal) == nil {
		_ = c.cmd.Wait() // the status tells
	}
	return c.cmd.ProcessState.ExitCode()
}

// A clickLine is a line of a trace, or of the harness's file of links.
type clickLine struct {
	Code      string `json:"code"`
	TraceCode string `json:"trace_code,omitempty"`
	UserAgent string `json:"user_agent"`
	Referrer  string `json:"referrer"`
}

func readClickLines(t *testing.T, path string) (lines []clickLine) {
	data, err := os.ReadFile(path)
	clickCheck(t, err)
	for text := range bytes.Lines(data) {
		var line clickLine
		clickCheck(t, json.Unmarshal(text, &line))
		lines = append(lines, line)
	}
	return lines
}

func makeTrace(t *testing.T) string {
	var trace bytes.Buffer
	random := rand.New(rand.NewPCG(1, 2))
	for range 600 {
		clickCheck(t, json.NewEncoder(&trace).Encode(clickLine{
			Code:      fmt.Sprint("link", random.IntN(1+random.IntN(20))),
			UserAgent: []string{clickAgent, "Mozilla/5.0 (iPad) Safari/604.1", "Twitterbot/1.0", ""}[random.IntN(4)],
			Referrer:  []string{"", "http://t.co/", "https://News.example/item"}[random.IntN(3)],
		}))
	}
	path := filepath.Join(t.TempDir(), "trace.jsonl")
	clickCheck(t, os.WriteFile(path, trace.Bytes(), 0o600))
	return path
}

func clickLoad(t *testing.T, nodes []*testnode.Node) bench.Config {
	cfg := bench.DefaultConfig()
	cfg.Targets = nil
	for _, n := range nodes {
		cfg.Targets = append(cfg.Targets, n.URL)
	}
	cfg.Key, cfg.LinksFile, cfg.Warmup, cfg.Connections, cfg.Timeout = testnode.AdminKey, filepath.Join(t.TempDir(), "links.jsonl"), 0, 12, time.Minute
	return cfg
}

// replayClicks plays a trace across the nodes, and checks every figure of every link.
func replayClicks(t *testing.T, nodes []*testnode.Node) {
	cfg := clickLoad(t, nodes)
	cfg.Workload, cfg.Trace, cfg.Once = "replay", cmp.Or(os.Getenv("HOPRING_TEST_TRACE"), makeTrace(t)), true
	report, err := bench.Run(t.Context(), cfg)
	clickCheck(t, err)
	if !report.Passed {
		t.Fatal(report.Failures)
	}
	played, now := time.Now(), time.Now().Truncate(time.Hour)
	var model testclicks.Model
	for _, line := range readClickLines(t, cfg.Trace) {
		referrer, err := url.Parse(line.Referrer)
		clickCheck(t, err)
		model = append(model, clicks.Click{
			Time: now, Key: []byte(line.Code), Agent: clicks.ParseAgent([]byte(line.UserAgent)), Referrer: []byte(strings.ToLower(referrer.Hostname())),
		})
	}
	var people, bots, most int64
	links := readClickLines(t, cfg.LinksFile)
	for i, link := range links {
		want, n := model.Stats(cmp.Or(link.TraceCode, link.Code), now, now.Add(time.Hour)), nodes[i%len(nodes)]
		testenv.Eventually(t, 2*time.Minute, "the clicks of "+link.Code, func() bool {
			got := clickStats(t, n, link.Code)
			if got.Clicks+got.BotClicks < want.People+want.Bots {
				return false
			}
			if diff := gocmp.Diff([]any{want.People, want.Bots, want.By}, []any{got.Clicks, got.BotClicks,
				[...]map[string]int64{got.Countries, got.Browsers, got.Systems, got.Devices, got.Referrers}}); diff != "" {
				t.Errorf("%s (-want +got):\n%s", link.Code, diff)
			}
			return true
		})
		people, bots, most = people+want.People, bots+want.Bots, max(most, want.People+want.Bots)
	}
	// Other tests have links in the same keyspace.
	tag := fmt.Sprint("replayed-", rand.Uint64())
	clickCheck(t, nodes[0].Client().EditAll(t.Context(), 1, func(yield func(wire.Edit, error) bool) {
		for i := 0; i < len(links) && yield(wire.Edit{Code: links[i].Code, Patch: []byte(`{"tags":["` + tag + `"]}`)}, nil); i++ {
		}
	}, func(wire.Edit, wire.Result) {}))
	testenv.Eventually(t, time.Minute, "the total of those links", func() bool {
		total, err := nodes[0].Client().Totals(t.Context(), url.Values{"tag": {tag}})
		return err == nil && total.Links == int64(len(links)) && total.Clicks == people && total.BotClicks == bots
	})
	if people+bots != int64(len(model)) {
		t.Errorf("checked %d of %d clicks", people+bots, len(model))
	}
	t.Logf("%d links had %d clicks by people and %d by bots, %d on one; all checked after %v", len(links), people, bots, most, time.Since(played))
}

// countAcross sends clicks for as long as the upheaval lasts. Their total must be exact then, and
// again after each sequel.
func countAcross(t *testing.T, nodes []*testnode.Node, upheaval func(), sequels ...func(sent int64)) {
	least := int64(testenv.Size(t, "HOPRING_TEST_CLICKS", 2000))
	cfg := clickLoad(t, nodes)
	// The rate spreads the clicks over the upheaval.
	cfg.Workload, cfg.Links, cfg.WatchReady, cfg.Rate, cfg.Requests = "zipf", max(int(least/500), 20), true, max(float64(least)/40, 500), 1
	var redirects, unanswered int64
	send := func() error {
		report, err := bench.Run(t.Context(), cfg)
		if err == nil {
			redirects += report.Statuses[http.StatusFound]
			unanswered += report.Counts.Timeouts + report.Counts.Transport
		}
		return err
	}
	clickCheck(t, send()) // seeds the links
	cfg.Requests = uint64(least / 2)

	var over atomic.Bool
	done := make(chan error, 1)
	go func() {
		var err error
		for err == nil && (!over.Load() || redirects < least) {
			err = send()
		}
		done <- err
	}()
	upheaval()
	over.Store(true)
	clickCheck(t, <-done)

	links := readClickLines(t, cfg.LinksFile)
	for _, step := range append([]func(int64){func(int64) {}}, sequels...) {
		step(redirects)
		var total int64
		testenv.Eventually(t, 5*time.Minute, fmt.Sprint(redirects, " clicks"), func() bool {
			total = sumClicks(t, nodes, links)
			return total >= redirects
		})
		// A request that got no answer may have been redirected all the same.
		if total > redirects+unanswered {
			t.Errorf("%d redirects were counted as %d", redirects, total)
		}
		t.Logf("%d redirects and %d requests without an answer were counted as %d", redirects, unanswered, total)
	}
}

// sumClicks reads the statistics of every link, several at each node at once.
func sumClicks(t *testing.T, nodes []*testnode.Node, links []clickLine) int64 {
	var total atomic.Int64
	var readers errgroup.Group
	for i, n := range slices.Repeat(nodes, 2) {
		api := n.Client()
		readers.Go(func() error {
			defer api.Close()
			for ; i < len(links); i += 2 * len(nodes) {
				stats, err := api.Stats(t.Context(), links[i].Code, nil)
				if err != nil {
					return err
				}
				total.Add(stats.Clicks)
			}
			return nil
		})
	}
	clickCheck(t, readers.Wait())
	return total.Load()
}
