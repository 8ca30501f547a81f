package faults

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testnode"
)

type setting struct{ n, w, r int }

var settings = []setting{{3, 2, 2}, {3, 1, 1}, {3, 3, 1}, {3, 1, 3}, {2, 2, 2}, {2, 1, 1}, {1, 1, 1}}

// tries is how many requests are behind each cell of the table.
const tries = 12

// TestQuorums kills one of the three Cassandra nodes and then another, and checks what still works.
// With -v it prints that as a table.
func TestQuorums(t *testing.T) {
	tr := newTier(t)
	tr.forgetful = true
	start := func(keyspace string, s setting) *node {
		n := &node{Node: testnode.Start(t, append(storeArgs(t, keyspace),
			"--replicas", fmt.Sprint(s.n), "--write-quorum", fmt.Sprint(s.w), "--read-quorum", fmt.Sprint(s.r))...)}
		n.connect()
		return n
	}
	keyspaces, seeders := map[int]string{3: testcassandra.SharedKeyspace(t)}, map[int]*node{}
	nodes, links := make([]*node, len(settings)), make([][]string, len(settings))
	for i, s := range settings {
		if keyspaces[s.n] == "" {
			keyspaces[s.n] = testcassandra.Keyspace(t)
		}
		if seeders[s.n] == nil {
			// Every replica has these links, so that a read below quorum cannot miss one.
			seeders[s.n] = start(keyspaces[s.n], setting{s.n, s.n, s.n})
		}
		links[i] = seed(t, seeders[s.n], 7*tries, "tagged")
		nodes[i] = start(keyspaces[s.n], s)
		tr.atOnce(nodes[i], Visit, links[i][:tries])
	}

	cassandra, rows := testcassandra.Control(t), make([]string, 3*len(settings))
	for down := range 3 {
		if down > 0 {
			cassandra.Kill(down)
		}
		var running sync.WaitGroup
		for i, s := range settings {
			running.Go(func() { rows[3*i+down] = tr.tryEverything(nodes[i], s, down, links[i]) })
		}
		running.Wait()
	}
	t.Log("\n| N | W | R | Nodes down | Cached link | Uncached link | 404 for an unknown code | Generate | Alias | Edit |\n" +
		strings.Repeat("|---", 10) + "|\n" + strings.Join(rows, "\n"))
}

func (tr *tier) tryEverything(n *node, s setting, down int, links []string) string {
	quorum, unused := s.n/2+1, links[tries*(1+2*down):]
	columns := []struct {
		kind          Kind
		codes         []string // nil for new ones
		status, needs int      // needs is in replicas
	}{
		{Visit, links[:tries], http.StatusFound, 0},
		{Visit, unused[:tries], http.StatusFound, s.r},
		{Visit, nil, http.StatusNotFound, min(s.r, quorum)},
		{Generate, nil, http.StatusCreated, s.w},
		{Alias, nil, http.StatusCreated, max(s.w, quorum)},
		{Edit, unused[tries : 2*tries], http.StatusOK, quorum},
	}
	// With N below 3, a dead node holds some rows and not others.
	fewest, most := max(s.n-down, 0), min(s.n, 3-down)
	cells := make([]string, len(columns))
	var running sync.WaitGroup
	for i, c := range columns {
		running.Go(func() {
			// The table is of the lasting state. Cassandra takes some 20 s to notice a death, and
			// until then may wait for the dead replica.
			for began := time.Now(); ; time.Sleep(time.Second) {
				codes := slices.Clone(c.codes)
				for len(codes) < tries {
					codes = append(codes, rand.Text())
				}
				answers := tr.atOnce(n, c.kind, codes)
				worked := answers.count(c.status)
				cells[i] = cmp.Or(map[int]string{0: "503", tries: "yes"}[worked], "some")
				short := fewest >= c.needs && worked < tries
				wrong := most < c.needs && worked > 0 || answers.other(c.status, http.StatusServiceUnavailable) > 0
				if !short && !wrong {
					return
				}
				what := fmt.Sprintf("%+v, %d down for %.0f s: %d of %d %ss got a %d, which should need %d replicas",
					s, down, time.Since(began).Seconds(), worked, tries, c.kind, c.status, c.needs)
				if wrong || c.needs == 0 || time.Since(began) > patience/2 {
					tr.t.Error(what, answers.took)
					return
				}
				tr.t.Log(what)
			}
		})
	}
	running.Wait()
	return fmt.Sprintf("| %d | %d | %d | %d | %s |", s.n, s.w, s.r, down, strings.Join(cells, " | "))
}
