package upgrade

import (
	"bytes"
	"fmt"
	"os/exec"
	"syscall"
	"testing"

	"hopring/internal/testkit/testclicks"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
)

// The consumer is upgraded later than the node, and then rolled back over a table with the new column.
func TestTheReleasedConsumerTakesClicksWithADestination(t *testing.T) {
	t.Parallel()
	old, now := released(t), current(t)
	services := []string{"--kafka", testclicks.Kafka(t).Address, "--clickhouse", testclicks.ClickHouse(t, "debian").Address}
	n := now.serve(t, services...)

	const people = 5
	dropped, kept := map[string]int{chosen: 0, "other": people}, map[string]int{chosen: people}
	for i, step := range []struct {
		consumer     version
		destinations map[string]int
	}{{old, dropped}, {now, kept}, {old, dropped}} {
		stop := step.consumer.consume(t, services)
		code := fmt.Sprint("split-", i)
		call(t, n, 201, "POST", "/urls", kinds["split"].body(code))
		testnode.Crowd(t, []*testnode.Node{n}, code, people, people)
		var stats answer
		testenv.Eventually(t, patience, "the clicks of "+code, func() bool {
			stats = ask(t, n.URL, testnode.AdminKey, "GET", "/api/v1/urls/"+code+"/stats", "")
			return stats.member("clicks") == fmt.Sprint(people)
		})
		if stop(); stats.member("destinations") != fmt.Sprint(step.destinations) {
			t.Errorf("%s has the destinations %s, want %v", code, stats.member("destinations"), step.destinations)
		}
	}
}

func (v version) consume(t *testing.T, services []string) (stop func()) {
	var log bytes.Buffer
	cmd := exec.CommandContext(t.Context(), string(v), append([]string{"consume", "--ops-listen", testnode.FreeAddr(t)}, services...)...)
	cmd.Stderr = &log
	check(t, cmd.Start())
	return func() {
		check(t, cmd.Process.Signal(syscall.SIGTERM))
		if err := cmd.Wait(); err != nil {
			t.Fatalf("the consumer: %v\n%s", err, &log)
		}
	}
}
