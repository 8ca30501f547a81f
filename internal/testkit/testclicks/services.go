// Package testclicks gives tests a real Kafka and ClickHouse of their own, and a model of what
// click statistics should say.
package testclicks

import (
	"net"
	"path/filepath"
	"strconv"
	"testing"

	"hopring/internal/testkit/testenv"
)

// A Service runs until its test ends.
type Service struct {
	// Its Address is for --kafka or --clickhouse.
	*testenv.Service
	// SecureAddress is a Kafka's listener for TLS and SASL, and CAFile is its certificate.
	SecureAddress, CAFile string
}

// Kafka starts a broker.
func Kafka(t testing.TB) *Service {
	dir, ports := t.TempDir(), freePorts(t, 3)
	s := testenv.StartService(t, "kafka", "KAFKA_DIR="+dir, "KAFKA_PORT="+ports[0], "KAFKA_CONTROLLER_PORT="+ports[1], "KAFKA_SECURE_PORT="+ports[2])
	return &Service{Service: s, SecureAddress: "127.0.0.1:" + ports[2], CAFile: filepath.Join(dir, "ca.pem")}
}

// DropLimit stands in for the 50 GB above which ClickHouse refuses to drop a partition.
const DropLimit = 1 << 20

// ClickHouse starts a server whose engine is debian or chdb.
func ClickHouse(t testing.TB, engine string) *Service {
	return &Service{Service: testenv.StartService(t, "clickhouse", "CLICKHOUSE_DIR="+t.TempDir(), "CLICKHOUSE_PORT="+freePorts(t, 1)[0], "CLICKHOUSE_ENGINE="+engine,
		"CLICKHOUSE_DROP_LIMIT="+strconv.Itoa(DropLimit))}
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
