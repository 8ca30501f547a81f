// Package testclicks gives tests a real Kafka and ClickHouse of their own, and a model of what
// click statistics should say.
package testclicks

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"hopring/internal/testkit/testenv"
)

// A Service runs until its test ends.
type Service struct {
	// Address is for --kafka or --clickhouse.
	Address string
	// SecureAddress is a Kafka's listener for TLS and SASL, and CAFile is its certificate.
	SecureAddress, CAFile string

	t      testing.TB
	script string
	env    []string
}

// Kafka starts a broker.
func Kafka(t testing.TB) *Service {
	dir, ports := t.TempDir(), freePorts(t, 3)
	s := start(t, "kafka", "KAFKA_DIR="+dir, "KAFKA_PORT="+ports[0], "KAFKA_CONTROLLER_PORT="+ports[1], "KAFKA_SECURE_PORT="+ports[2])
	s.SecureAddress, s.CAFile = "127.0.0.1:"+ports[2], filepath.Join(dir, "ca.pem")
	return s
}

// DropLimit stands in for the 50 GB above which ClickHouse refuses to drop a partition.
const DropLimit = 1 << 20

// ClickHouse starts a server whose engine is debian or chdb.
func ClickHouse(t testing.TB, engine string) *Service {
	return start(t, "clickhouse", "CLICKHOUSE_DIR="+t.TempDir(), "CLICKHOUSE_PORT="+freePorts(t, 1)[0], "CLICKHOUSE_ENGINE="+engine,
		"CLICKHOUSE_DROP_LIMIT="+strconv.Itoa(DropLimit))
}

func start(t testing.TB, script string, env ...string) *Service {
	t.Helper()
	testenv.Full(t)
	s := &Service{t: t, script: filepath.Join(testenv.Root(), "scripts", script), env: append(os.Environ(), env...)}
	if lack, err := s.command("check").CombinedOutput(); err != nil {
		testenv.Missing(t, strings.TrimSpace(string(lack)))
	}
	t.Cleanup(func() { s.run("down") })
	s.Address = s.run("up")
	return s
}

// Kill stops the service at once, and keeps its data.
func (s *Service) Kill() { s.run("kill") }

// Start brings it back.
func (s *Service) Start() { s.run("up") }

func (s *Service) command(verb string) *exec.Cmd {
	cmd := exec.Command(s.script, verb)
	cmd.Env = s.env
	return cmd
}

func (s *Service) run(verb string) string {
	s.t.Helper()
	var complaints bytes.Buffer
	cmd := s.command(verb)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", cmd, err, &complaints)
	}
	return strings.TrimSpace(string(out))
}

func freePorts(t testing.TB, n int) (ports []string) {
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close()
		_, port, _ := net.SplitHostPort(l.Addr().String())
		ports = append(ports, port)
	}
	return ports
}
