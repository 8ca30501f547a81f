package cassandra_test

import (
	"testing"

	"hopring/internal/storetest"
	"hopring/internal/testcassandra"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, testcassandra.Open(t, testcassandra.Config(t)))
}

// The launcher's default is Paxos v2, and Cassandra's own is v1.
func TestConformanceOnPaxosV1(t *testing.T) {
	cfg := testcassandra.Config(t)
	testcassandra.Control(t).UsePaxos("v1")
	storetest.Run(t, testcassandra.Open(t, cfg))
}
