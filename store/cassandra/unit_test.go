package cassandra

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"hopring"

	"github.com/gocql/gocql"
	"pgregory.net/rapid"

	"hopring/store"
)

func TestQuorumLevels(t *testing.T) {
	for _, c := range []struct {
		text string
		n    int
		want gocql.Consistency
	}{
		{"", 3, gocql.LocalQuorum}, {"QUORUM", 5, gocql.LocalQuorum}, {"2", 3, gocql.LocalQuorum}, {"4", 7, gocql.LocalQuorum},
		{"one", 3, gocql.LocalOne}, {"1", 1, gocql.LocalQuorum}, {"all", 3, gocql.All}, {"5", 5, gocql.All},
		{"2", 5, gocql.Two}, {"3", 7, gocql.Three},
	} {
		if got, err := parseQuorum("--w", c.text, c.n); err != nil || got.level != c.want {
			t.Errorf("%q of %d is %v, %v; want %v", c.text, c.n, got.level, err, c.want)
		}
	}
}

func TestBadSettingsNameTheirFlag(t *testing.T) {
	hosts := []string{"127.0.0.1:0"}
	for _, c := range []struct {
		cfg  Config
		want string
	}{
		{Config{}, "--cassandra names no host"},
		{Config{Hosts: []string{"cassandra://db"}}, "--cassandra:"},
		{Config{Hosts: []string{"db:port"}}, "--cassandra:"},
		{Config{Hosts: []string{""}}, "--cassandra:"},
		{Config{Hosts: hosts, Keyspace: "short-links"}, "--keyspace"},
		{Config{Hosts: hosts, Keyspace: "system_auth"}, "--keyspace"},
		{Config{Hosts: hosts, Replicas: -1}, "--replicas"},
		{Config{Hosts: hosts, Password: "x"}, "--cassandra-user"},
		{Config{Hosts: hosts, ServerNames: []string{"db"}}, "--cassandra-tls"},
		{Config{Hosts: hosts, AddressMap: map[string]string{"db": "127.0.0.1:0"}}, "--cassandra-address-map"},
		{Config{Hosts: hosts, AddressMap: map[string]string{"127.0.0.1": "db:port"}}, "--cassandra-address-map"},
		{Config{Hosts: hosts, AddressMap: map[string]string{"127.0.0.1": "127.0.0.1:0", "127.0.0.1:9042": "127.0.0.1:0"}}, "twice"},
		{Config{Hosts: hosts, WriteQuorum: "4"}, "--write-quorum 4 cannot be met"},
		{Config{Hosts: hosts, ReadQuorum: "0"}, "--read-quorum"},
		{Config{Hosts: hosts, ReadQuorum: "most"}, "--read-quorum"},
		{Config{Hosts: hosts, Replicas: 5, ReadQuorum: "4"}, "--read-quorum 4 is not a level"},
	} {
		_, err := Open(t.Context(), c.cfg)
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, ErrUnreachable) {
			t.Errorf("%+v: got %v, want a final error with %q", c.cfg, err, c.want)
		}
	}
}

func TestOperationIsAVerbAndATable(t *testing.T) {
	for text, want := range map[string]string{
		wideLinks.selectAll + whereLink: "SELECT FROM links",
		wideLinks.insert:                "INSERT INTO links",
		wideLinks.update:                "UPDATE links",
		`DELETE` + wherePart:            "DELETE FROM checkpoint_parts",
		"CREATE TABLE IF NOT EXISTS journal (\nseq bigint)": "CREATE TABLE IF NOT EXISTS journal",
		"ALTER TABLE links ADD IF NOT EXISTS note text":     "ALTER TABLE links",
	} {
		if got := operation(text); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestChooseDatacenter(t *testing.T) {
	sizes := map[string]int{"east": 3, "west": 2}
	for dc, want := range map[string]string{"": "--cassandra-dc", "north": "--cassandra-dc", "west": "--replicas 3"} {
		if _, err := chooseDatacenter(Config{Datacenter: dc, Replicas: 3}, sizes); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("datacenter %q: got %v, want an error that names %s", dc, err, want)
		}
	}
	if dc, err := chooseDatacenter(Config{Datacenter: "east", Replicas: 3}, sizes); dc != "east" {
		t.Errorf("got %q, %v", dc, err)
	}
}

func TestTTLOutlastsExpiryAndFitsCassandra(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		now := time.UnixMilli(rapid.Int64Range(1.7e12, 2.2e12).Draw(t, "now"))
		expires := now.Add(time.Duration(rapid.Int64Range(-1e17, 1e18).Draw(t, "left")))
		ttl := ttlOf(store.Link{LongURL: "x", ExpiresAt: expires}, now)
		// A cell's life counts from the start of the second in which it was written.
		dies := time.Unix(now.Unix()+int64(ttl), 0)
		if ttl == 0 && expires.Year() < 2038 && now.Year() < 2038 || ttl != 0 && (dies.Sub(expires) < 2*time.Second || dies.Unix() >= 1<<31-1) {
			t.Fatalf("TTL %d for an expiry at %s, from %s", ttl, expires, now)
		}
	})
}

func FuzzCursor(f *testing.F) {
	q := store.ListQuery{Owner: "ann", Prefix: "do"}
	f.Add(encodeCursor(q, "docs\x00\x00"))
	f.Add("AAAA")
	f.Fuzz(func(t *testing.T, text string) {
		q := q
		q.Cursor = text
		if from, err := decodeCursor(q); err == nil && !strings.HasPrefix(from, q.Prefix) {
			t.Fatalf("cursor %q leads outside the prefix, to %q", text, from)
		}
		q.Cursor = encodeCursor(q, q.Prefix+text)
		if from, err := decodeCursor(q); err != nil || from != q.Prefix+text {
			t.Fatalf("%q came back as %q, %v", q.Prefix+text, from, err)
		}
	})
}

// The released migration never changes, and no later one may lock the first release out or take
// anything from it.
func TestMigrationsOnlyAdd(t *testing.T) {
	all := parseMigrations(hopring.Schema)
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(all[0].changes, ";"))))
	if all[0].component != component || all[0].version != 1 || sum != "202acd41740e8a29dc1fbecaa955a14646bc0e7747434f12d76d81e06bff9add" {
		t.Errorf("the first migration has changed, to %s", sum)
	}
	adds := map[string]*regexp.Regexp{
		"additions":   regexp.MustCompile(`^CREATE (TABLE|(CUSTOM )?INDEX) IF NOT EXISTS `),
		lateComponent: regexp.MustCompile(`^ALTER TABLE links ADD IF NOT EXISTS `),
	}
	versions := map[string]int{}
	for i, m := range all[1:] {
		if versions[m.component]++; adds[m.component] == nil || m.version != versions[m.component] {
			t.Fatalf("migration %d is recorded as %s %d", i+2, m.component, m.version)
		}
		for _, change := range m.changes {
			if !adds[m.component].MatchString(change) {
				t.Errorf("this does more than %s may, or cannot be repeated: %s", m.component, change)
			}
		}
	}
	if last := all[len(all)-1]; !strings.HasSuffix(strings.TrimSpace(hopring.Schema), fmt.Sprintf("VALUES ('%s', %d);", last.component, last.version)) {
		t.Error("schema.cql does not end with the record of its last migration")
	}
	first := strings.Join(all[0].changes, ";")
	for _, c := range linkColumns {
		if strings.Contains(first, "\n    "+c.name+" ") == (c.presence == late || c.presence == optional) {
			t.Errorf("the column %s must be marked late or optional if, and only if, the first release lacks it", c.name)
		}
	}
}

func TestAReadOutlastsANewColumn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failFor := func(d time.Duration, failure error) error {
			until := time.Now().Add(d)
			return repeat(t.Context(), func() error {
				if time.Now().Before(until) {
					return failure
				}
				return nil
			})
		}
		if err := failFor(2*time.Second, new(gocql.RequestErrReadFailure)); err != nil {
			t.Errorf("a replica's failure was passed on: %v", err)
		}
		if failFor(time.Minute, new(gocql.RequestErrReadFailure)) == nil || failFor(time.Second, gocql.ErrNoConnections) == nil {
			t.Error("a read was repeated for too long")
		}
	})
}
