package upgrade

import (
	"fmt"
	"net"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
)

// series returns hopring's own series without their values, and the type of every metric.
func series(t *testing.T, server string) (found []string) {
	for line := range strings.Lines(ask(t, server, "", "GET", "/metrics", "").body) {
		if strings.HasPrefix(line, "# TYPE ") {
			found = append(found, strings.TrimSpace(line))
		} else if strings.HasPrefix(line, "hopring_") {
			found = append(found, regexp.MustCompile(`version="[^"]*"`).ReplaceAllString(line[:strings.LastIndexByte(line, ' ')], "version"))
		}
	}
	return found
}

// metrics are those of a node that has refused a request, and of a consumer whose services are down.
func metrics(t *testing.T, v version) []string {
	n := v.serve(t)
	for range 50 {
		ask(t, n.URL, "wrong", "GET", "/api/v1/me", "")
	}
	if a := ask(t, n.OpsURL, "", "GET", "/debug/pprof/heap", ""); a.status != 200 {
		t.Errorf("a profile gives %d", a.status)
	}
	// The services' addresses are held by this test, and never answer.
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer silent.Close()
	ops := testnode.FreeAddr(t)
	consumer := exec.Command(string(v), "consume", "--ops-listen", ops, "--kafka", silent.Addr().String(), "--clickhouse", fmt.Sprint("http://", silent.Addr()))
	check(t, consumer.Start())
	defer func() { _, _ = consumer.Process.Kill(), consumer.Wait() }()
	testenv.Eventually(t, patience, "the consumer to listen", func() bool {
		status, _ := (&testnode.Node{URL: "http://" + ops}).Visit("healthz")
		return status == 200
	})
	return append(series(t, n.OpsURL), series(t, "http://"+ops)...)
}

func TestMetricsStay(t *testing.T) {
	was, now := metrics(t, released(t)), metrics(t, current(t))
	for _, line := range was {
		if !slices.Contains(now, line) {
			t.Errorf("this is gone: %s", line)
		}
	}

	// A metric that shows only after some event would otherwise go unchecked.
	grep := exec.Command("grep", "-rhoE", "--include=*.go", "--exclude=*_test.go", `(Name: +|NewDesc\()"hopring_[a-z_]+"`, "edge", "internal/clicks")
	grep.Dir = made(t, unpackRelease)
	declared, err := grep.Output()
	check(t, err)
	for _, name := range regexp.MustCompile(`hopring_\w+`).FindAllString(string(declared), -1) {
		if !slices.ContainsFunc(was, func(line string) bool { return strings.HasPrefix(line, "# TYPE "+name+" ") }) {
			t.Errorf("the released version never showed %s", name)
		}
	}
}
