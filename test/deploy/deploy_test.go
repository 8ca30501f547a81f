// Package deploy_test checks the deployment files against the binary and against their own tools.
// TestRingTier in test/e2e runs the load balancer, and looks for the metrics on a real ring.
package deploy_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"hopring/edge"
	"hopring/internal/testkit/testenv"
)

var deploy = filepath.Join(testenv.Root(), "deploy")

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(deploy, path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// find returns the first group of each match, of which there must be some.
func find(t *testing.T, pattern, text string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return found
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = deploy, &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s%s", program, args, err, out, &complaints)
	}
	return string(out)
}

func checkVariables(t *testing.T, command, file, text string) {
	t.Helper()
	help := run(t, testenv.Binary(t), command, "--help")
	for _, name := range find(t, `\bHOPRING_([A-Z_]+)`, text) {
		if flag := "--" + strings.ToLower(strings.ReplaceAll(name, "_", "-")); !strings.Contains(help, "  "+flag+" ") {
			t.Errorf("%s sets HOPRING_%s, but hopring %s has no %s", file, name, command, flag)
		}
	}
}

func TestVariablesAreFlags(t *testing.T) {
	for _, file := range []string{"../Dockerfile", "../docker-compose.yml", "hopring.service", "kubernetes/hopring.yaml", "kubernetes/kustomization.yaml"} {
		checkVariables(t, "serve", file, read(t, file))
	}
}

func TestCompose(t *testing.T) {
	t.Setenv("HOPRING_ADMIN_KEY", "key")
	t.Setenv("HOPRING_CLUSTER_SECRET", "secret")
	var project struct {
		Services map[string]struct {
			Build       any
			Command     []string
			Environment map[string]string
			Healthcheck any
		}
	}
	config := run(t, testenv.Program(t, "docker-compose"), "-f", "../docker-compose.yml", "--profile", "clicks", "config", "--format", "json")
	if err := json.Unmarshal([]byte(config), &project); err != nil {
		t.Fatal(err)
	}
	hosts := find(t, `\$\{EDGE\d-(\w+)`, read(t, "haproxy.cfg"))
	for name, service := range project.Services {
		if service.Healthcheck == nil {
			t.Errorf("%s has no health check", name)
		}
		if service.Build != nil {
			checkVariables(t, append(service.Command, "serve")[0], name, fmt.Sprint(service.Environment))
		}
		peers := service.Environment["HOPRING_CASSANDRA"] + "," + service.Environment["HOPRING_JOIN"]
		hosts = append(hosts, regexp.MustCompile(`[a-z]\w+`).FindAllString(peers, -1)...)
	}
	for _, host := range hosts {
		if _, ok := project.Services[host]; !ok {
			t.Errorf("there is no service called %s", host)
		}
	}
}

func TestGracePeriodsFitADrain(t *testing.T) {
	// After the hand-over a node has 15 s to finish its requests, and then flushes its clicks.
	drain := edge.DefaultHandoverTimeout + 45*time.Second
	for file, pattern := range map[string]string{
		"../docker-compose.yml":   `(?s)x-edge.*?stop_grace_period: (\d+)s`,
		"hopring.service":         `TimeoutStopSec=(\d+)`,
		"kubernetes/hopring.yaml": `terminationGracePeriodSeconds: (\d+)`,
	} {
		if seconds, _ := strconv.Atoi(find(t, pattern, read(t, file))[0]); time.Duration(seconds)*time.Second < drain {
			t.Errorf("%s allows %d s, and a drain may take %s", file, seconds, drain)
		}
	}
}

func TestAlerts(t *testing.T) {
	rules, tests := read(t, "prometheus/alerts.yml"), read(t, "prometheus/alerts_test.yml")
	description := regexp.MustCompile(`(?m)^ +description: >-\n( {12}.+\n)+`)
	for _, rule := range strings.Split(rules, "- alert: ")[1:] {
		alert, _, _ := strings.Cut(rule, "\n")
		fires := regexp.MustCompile(`alertname: ` + alert + `\n.*\n +exp_alerts:\n`)
		if !description.MatchString(rule) || !fires.MatchString(tests) {
			t.Errorf("%s needs a \"description: >-\" that says what to do, and a test in which it fires", alert)
		}
	}
	promtool, dir := testenv.Program(t, "promtool"), t.TempDir()
	run(t, promtool, "check", "rules", "prometheus/alerts.yml")
	// promtool compares every annotation, so each case would have to repeat the advice.
	for name, text := range map[string]string{"alerts.yml": description.ReplaceAllString(rules, ""), "alerts_test.yml": tests} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	run(t, promtool, "test", "rules", filepath.Join(dir, "alerts_test.yml"))
}

func TestDashboardQueriesParse(t *testing.T) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal([]byte(read(t, "grafana.json")), &dashboard); err != nil {
		t.Fatal(err)
	}
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, panel := range dashboard.Panels {
		for j, target := range panel.Targets {
			rules += fmt.Sprintf("  - {record: panel%d_%d, expr: %q}\n", i, j, strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"))
		}
	}
	file := filepath.Join(t.TempDir(), "rules.yml")
	if err := os.WriteFile(file, []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	find(t, `SUCCESS: ([1-9]\d*) rules`, run(t, testenv.Program(t, "promtool"), "check", "rules", file))
}
