package testnode

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"hopring/internal/testkit/testenv"
)

func (n *Node) metrics() string {
	n.t.Helper()
	response, err := visitor.Get(n.OpsURL + "/metrics")
	if err != nil {
		n.t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		n.t.Fatal(err)
	}
	return string(text)
}

// Metric sums a metric's series, or gives one if name has its labels: name{source="peer"}.
func (n *Node) Metric(name string) (sum float64) {
	n.t.Helper()
	found := false
	for line := range strings.SplitSeq(n.metrics(), "\n") {
		if strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{") {
			value, _ := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64)
			sum, found = sum+value, true
		}
	}
	if !found {
		n.t.Fatalf("%s has no metric %s", n.Name, name)
	}
	return sum
}

var (
	// selector finds a metric's name and labels, and fixed those labels that are matched to one value.
	selector = regexp.MustCompile(`\b((?:hopring|process)_\w+)(\{[^}]*\})?`)
	fixed    = regexp.MustCompile(`\w+="[^"]*"`)
)

// A MetricGroup is the metrics that one kind of node serves.
type MetricGroup int

// A node has the metrics of certificates, regions or Safe Browsing only if it uses them.
const (
	RingMetrics MetricGroup = iota
	CertificateMetrics
	RegionMetrics
	SafeBrowsingMetrics
)

func groupOf(metric string) MetricGroup {
	switch {
	case strings.HasPrefix(metric, "hopring_certificate"):
		return CertificateMetrics
	case strings.HasPrefix(metric, "hopring_safe_browsing_"):
		return SafeBrowsingMetrics
	case strings.HasPrefix(metric, "hopring_region_"), metric == "hopring_wide_reads_total", metric == "hopring_unconfirmed_redirects_total":
		return RegionMetrics
	}
	return RingMetrics
}

// CheckMonitoring looks for those metrics of a group that the alerts and the dashboard use, and
// for each of the node's metrics in the reference.
func (n *Node) CheckMonitoring(group MetricGroup) {
	n.t.Helper()
	served := n.metrics()
	n.checkReference(served)
	for _, file := range []string{"deploy/prometheus/alerts.yml", "deploy/grafana.json"} {
		text, err := os.ReadFile(filepath.Join(testenv.Root(), file))
		checked := 0
		for _, use := range selector.FindAllStringSubmatch(strings.ReplaceAll(string(text), `\"`, `"`), -1) {
			if groupOf(use[1]) != group {
				continue
			}
			checked++
			for _, label := range append(fixed.FindAllString(use[2], -1), "") {
				if !regexp.MustCompile(`(?m)^` + use[1] + `\b.*` + regexp.QuoteMeta(label)).MatchString(served) {
					n.t.Errorf("%s uses %s{%s}, which a node does not serve", file, use[1], label)
				}
			}
		}
		if checked == 0 {
			n.t.Errorf("%s uses no metric: %v", file, err)
		}
	}
}

// checkReference holds the page, which is generated from the source, to what a process serves.
func (n *Node) checkReference(served string) {
	n.t.Helper()
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "reference.md"))
	if err != nil {
		n.t.Fatal(err)
	}
	for _, metric := range regexp.MustCompile(`(?m)^# TYPE hopring_(\w+)`).FindAllStringSubmatch(served, -1) {
		if !regexp.MustCompile("`" + metric[1] + "[`{]").Match(page) {
			n.t.Errorf("a node serves hopring_%s, which docs/reference.md lacks", metric[1])
		}
	}
}
