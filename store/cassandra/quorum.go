package cassandra

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gocql/gocql"
)

// A quorum is W or R.
type quorum struct {
	flag     string
	replicas int
	level    gocql.Consistency
}

func majority(n int) int { return n/2 + 1 }

func parseQuorum(flag, text string, n int) (quorum, error) {
	q := quorum{flag: flag}
	switch strings.ToLower(text) {
	case "", "quorum":
		q.replicas = majority(n)
	case "one":
		q.replicas = 1
	case "all":
		q.replicas = n
	default:
		var err error
		if q.replicas, err = strconv.Atoi(text); err != nil || q.replicas < 1 {
			return q, fmt.Errorf("%s %q must be one, quorum, all or a number from 1 to --replicas", flag, text)
		}
	}
	switch {
	case q.replicas > n:
		return q, fmt.Errorf("%s %d cannot be met with --replicas %d", flag, q.replicas, n)
	case q.replicas == majority(n):
		q.level = gocql.LocalQuorum
	case q.replicas == 1:
		q.level = gocql.LocalOne
	case q.replicas == n:
		q.level = gocql.All
	case q.replicas == 2:
		q.level = gocql.Two
	case q.replicas == 3:
		q.level = gocql.Three
	default:
		return q, fmt.Errorf("%s %d is not a level that Cassandra has: with --replicas %d use 1, 2, 3, quorum (%d) or all",
			flag, q.replicas, n, majority(n))
	}
	return q, nil
}

func (q quorum) atMostMajority(n int) gocql.Consistency {
	if q.replicas > majority(n) {
		return gocql.LocalQuorum
	}
	return q.level
}

// checkLocal refuses a quorum towards which Cassandra would count other datacenters' replicas.
func checkLocal(quorums ...quorum) error {
	for _, q := range quorums {
		if q.level != gocql.LocalQuorum && q.level != gocql.LocalOne {
			return fmt.Errorf("%s %d would count replicas in other datacenters: use one or quorum", q.flag, q.replicas)
		}
	}
	return nil
}

// givenUp says what these quorums cost against the default.
func givenUp(w, r quorum, n int) (losses []string) {
	add := func(applies bool, loss string) {
		if applies {
			losses = append(losses, loss)
		}
	}
	add(w.replicas < majority(n), "--write-quorum is below a majority: a new generated link is lost if the replicas that took it fail")
	add(w.replicas+r.replicas <= n, "--write-quorum and --read-quorum need not overlap: a new link may answer 404 until its replicas catch up")
	add(r.replicas < majority(n), "--read-quorum is below a majority: a new alias may answer 404, and an edit or a delete may be missed until the cached link is read again")
	add(w.replicas > majority(n), "--write-quorum is above a majority: fewer dead replicas stop new links")
	add(r.replicas > majority(n), "--read-quorum is above a majority: fewer dead replicas make uncached links answer 503")
	return losses
}
