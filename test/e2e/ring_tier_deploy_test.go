package e2e

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"hopring/bench"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
)

func (t tier) monitoredMetrics() { t.node(0).CheckMonitoring(testnode.RingMetrics) }

func (t tier) rollingRestart() {
	address := testnode.FreeAddr(t)
	var log bytes.Buffer
	haproxy := exec.Command(testenv.Program(t, "haproxy"), "-db", "-n", "200", "-f", filepath.Join(testenv.Root(), "deploy", "haproxy.cfg"))
	haproxy.Stdout, haproxy.Stderr, haproxy.Env = &log, &log, []string{"BIND=" + address}
	for i, node := range t.nodes {
		haproxy.Env = append(haproxy.Env, fmt.Sprintf("EDGE%d=%s", i+1, strings.TrimPrefix(node.URL, "http://")))
	}
	if err := haproxy.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = haproxy.Process.Kill() // it may have exited already
		_ = haproxy.Wait()
		if t.Failed() {
			t.Logf("HAProxy's log:\n%s", &log)
		}
	}()
	balancer := testnode.Node{URL: "http://" + address}
	testenv.Eventually(t, time.Minute, "HAProxy to listen", func() bool {
		status, _ := balancer.Visit("readyz")
		return status == http.StatusOK
	})

	load := bench.DefaultConfig()
	load.Targets, load.Key, load.Workload = []string{balancer.URL}, testnode.AdminKey, "zipf"
	// Writes need a Cassandra that keeps up, which a quick run on a busy machine cannot count on.
	if t.links >= 1000 {
		load.Workload = "mix"
	}
	load.Links, load.Rate, load.Connections = t.links, float64(min(t.links, 2000)), 32
	load.Warmup, load.Duration, load.Timeout = time.Millisecond, 10*time.Minute, 30*time.Second
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var report *bench.Report
	done := make(chan error, 1)
	redirects := func() float64 { return t.sum(`hopring_responses_total{route="redirect",status="3xx"}`) }
	before := redirects()
	go func() {
		var err error
		report, err = bench.Run(ctx, load)
		done <- err
	}()
	testenv.Eventually(t, 2*time.Minute, "the load to begin", func() bool {
		return len(done) > 0 || redirects() > before+float64(t.links+50) // the warm-up visits every link
	})

	for _, node := range t.nodes {
		node.Stop()
		node.Start()
	}
	testenv.Eventually(t, time.Minute, "the last node to get traffic again", func() bool {
		return len(done) > 0 || t.node(2).Metric("hopring_lookups_total") > 0
	})
	stop()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	t.Logf("%.0f s: %+v", report.Seconds, report.Counts)
	if report.Counts.Wrong() > 0 || report.Counts.Failed() > 0 {
		t.Errorf("requests failed: %q", report.Examples)
	}
}
