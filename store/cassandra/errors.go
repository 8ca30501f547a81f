package cassandra

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gocql/gocql"

	"hopring/store"
)

// classify marks the errors after which a statement is known to have done nothing, and would fare no
// better if it were repeated.
func classify(err error) error {
	refusal, ok := errors.AsType[gocql.RequestError](err)
	if !ok {
		return err
	}
	switch refusal.Code() {
	case gocql.ErrCodeUnauthorized:
		if authIsDown(refusal) {
			return explainAuth(err)
		}
		fallthrough
	case gocql.ErrCodeInvalid, gocql.ErrCodeSyntax, gocql.ErrCodeConfig:
		return fmt.Errorf("%w: %w", store.ErrRejected, err)
	}
	return err
}

// A trail is the coordinators that the router has chosen for one statement.
type trail struct {
	mu    sync.Mutex
	hosts []*gocql.HostInfo
}

type trailKey struct{}

// leaveTrail adds host to the trail of the statement that runs under ctx, if that keeps one.
func leaveTrail(ctx context.Context, host *gocql.HostInfo) {
	if t, ok := ctx.Value(trailKey{}).(*trail); ok {
		t.mu.Lock()
		defer t.mu.Unlock()
		if !slices.Contains(t.hosts, host) {
			t.hosts = append(t.hosts, host)
		}
	}
}

// named runs a statement, and has its error say what was being done and at which nodes.
func (s *Store) named(ctx context.Context, text string, run func(context.Context) error) error {
	if s.offline.Load() {
		return fmt.Errorf("%s: %w yet", operation(text), ErrUnreachable)
	}
	t := new(trail)
	err := run(context.WithValue(ctx, trailKey{}, t))
	if err == nil {
		return nil
	}
	if errors.Is(err, gocql.ErrNoConnections) {
		err = s.dialer.withCauses(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	hosts := t.hosts
	if len(hosts) == 0 {
		hosts = s.router.members()
	}
	var addresses []string
	for _, host := range hosts {
		addresses = append(addresses, s.dialer.addresses.of(host))
	}
	return fmt.Errorf("%s at Cassandra %s: %w", operation(text), strings.Join(addresses, ","), err)
}

var cqlOperation = regexp.MustCompile(`(?s)^(?:(SELECT|DELETE)\b.*?( FROM \S+)|(INSERT INTO \w+|UPDATE \w+|\w+ \w+(?: IF NOT EXISTS)? \S+))`)

// operation cuts a statement down to its verb and its table, such as "SELECT FROM links".
func operation(text string) string {
	if parts := cqlOperation.FindStringSubmatch(text); parts != nil {
		return strings.Join(parts[1:], "")
	}
	return text
}
