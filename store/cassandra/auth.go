package cassandra

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/gocql/gocql"
)

// plainAuth is SASL PLAIN. The driver's own refuses a server whose authenticator it has not
// heard of, such as LDAP or mutual TLS with a password to fall back on.
type plainAuth struct {
	user, password string
	// asked is set once Cassandra has wanted a password.
	asked atomic.Bool
}

func (a *plainAuth) Challenge([]byte) ([]byte, gocql.Authenticator, error) {
	a.asked.Store(true)
	return []byte("\x00" + a.user + "\x00" + a.password), nil, nil
}

func (*plainAuth) Success([]byte) error { return nil }

// authIsDown reports whether Cassandra could not read system_auth. It gives that the code of a
// missing permission or a wrong password, so only the text tells them apart.
func authIsDown(err error) bool {
	text := err.Error()
	return strings.Contains(text, "Unable to perform auth") || strings.Contains(text, "Error during authentication")
}

var errAuthDown = errors.New("too few replicas of system_auth answer")

func explainAuth(err error) error {
	if errors.Is(err, errAuthDown) {
		return err
	}
	return fmt.Errorf("%w: %w", errAuthDown, err)
}

// checkAuthReplicas warns if the loss of one node could stop every statement. Cassandra reads
// system_auth at a quorum, and gives it one replica unless told otherwise.
func (s *Store) checkAuthReplicas(ctx context.Context, cfg Config) error {
	nodes := len(s.router.members())
	if !s.auth.asked.Load() || nodes < 2 {
		return nil
	}
	replication, err := s.replication(ctx, "system_auth")
	if err != nil {
		return err
	}
	replicas, _ := strconv.Atoi(cmp.Or(replication[cfg.Datacenter], replication["replication_factor"])) // or it has none here
	if want := min(nodes, 3); replicas < want {
		cfg.Logger.Warn("system_auth has too few replicas, so the loss of one Cassandra node can stop every login and statement: "+
			"alter its replication and run nodetool repair --full system_auth", "datacenter", cfg.Datacenter, "replicas", replicas, "advised", want)
	}
	return nil
}
