package e2e

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"hopring/internal/clicks"
	"hopring/internal/clicks/rollup"
	"hopring/internal/client"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
	"hopring/store"
	"hopring/store/embedded"
)

// Every text that an erasure must remove has this word.
const personal = "zqpersonal"

// A storedRow is a row of a real store, as text.
type storedRow struct{ table, text string }

// storedClicks reads what is compressed, and so could escape a search for text.
func storedClicks(t *testing.T, s store.Clicks) (rows []storedRow, _ error) {
	today := time.Now().UTC().Truncate(24 * time.Hour)
	top, err := rollup.New(s, 0, time.Now, slog.New(slog.DiscardHandler)).Top(t.Context(), today.AddDate(0, 0, -1), today.AddDate(0, 0, 2), clicks.Among{}, 100)
	for _, link := range top {
		rows = append(rows, storedRow{"statistics", link.Name})
	}
	return rows, err
}

func TestOwnersOnTheEmbeddedStore(t *testing.T) {
	t.Parallel()
	node := testnode.Start(t, "--click-flush", "3s")
	testOwners(t, []*testnode.Node{node}, func() (rows []storedRow, _ error) {
		node.Stop()
		defer node.Start()
		s, err := embedded.Open(node.DataDir)
		if err != nil {
			return nil, err
		}
		rows, err = storedClicks(t, s)
		if err = errors.Join(err, s.Close()); err != nil {
			return nil, err
		}
		files, _ := filepath.Glob(filepath.Join(node.DataDir, "*.db"))
		db, err := bolt.Open(files[0], 0, &bolt.Options{ReadOnly: true, Timeout: time.Minute})
		if err != nil {
			return nil, err
		}
		defer db.Close()
		err = db.View(func(tx *bolt.Tx) error {
			return tx.ForEach(func(name []byte, b *bolt.Bucket) error {
				return b.ForEach(func(key, value []byte) error {
					rows = append(rows, storedRow{string(name), string(key) + " " + string(value)})
					return nil
				})
			})
		})
		return rows, err
	})
}

func TestOwnersOnCassandra(t *testing.T) {
	t.Parallel()
	cfg := testcassandra.Config(t)
	nodes := testnode.Ring(t, 2, "--cassandra", strings.Join(cfg.Hosts, ","), "--keyspace", cfg.Keyspace, "--click-flush", "3s")
	cql, s := testcassandra.CQL(t, cfg), testcassandra.Open(t, cfg)
	testOwners(t, nodes, func() (rows []storedRow, _ error) {
		for _, table := range cql("SELECT table_name FROM system_schema.tables WHERE keyspace_name = ?", cfg.Keyspace) {
			for _, row := range cql(fmt.Sprintf("SELECT * FROM %s.%s", cfg.Keyspace, table["table_name"])) {
				rows = append(rows, storedRow{table["table_name"].(string), fmt.Sprintf("%s", row)})
			}
		}
		counted, err := storedClicks(t, s)
		return append(rows, counted...), err
	})
}

func testOwners(t *testing.T, nodes []*testnode.Node, dump func() ([]storedRow, error)) {
	const leaver = "leaver/" + personal
	ctx, admin, far := t.Context(), nodes[0].Client(), nodes[len(nodes)-1]
	m := meddler{T: t, node: nodes[0], key: testnode.AdminKey, cache: t.TempDir()}
	says := func(want string, args ...string) {
		t.Helper()
		if out, err := m.run("", nil, args...); err != nil || !regexp.MustCompile(want).MatchString(out) {
			t.Fatalf("%q gave %v, and should say %s:\n%s", args, err, want, out)
		}
	}
	_, err := admin.AddDomain(ctx, wire.NewDomain{Name: "go.example"})
	m.ok(err)
	key, err := admin.CreateKey(ctx, wire.NewKey{Name: "laptop-" + personal, Owner: leaver})
	m.ok(err)
	user, err := client.New(far.URL, key.Key)
	m.ok(err)
	visit := func(node *testnode.Node, link wire.Link) testnode.Answer {
		return node.Insist(testnode.Request{Host: strings.TrimPrefix(link.Domain, "default"), Path: link.Code})
	}
	click := func(link wire.Link) {
		t.Helper()
		if status := visit(far, link).Status; status != http.StatusFound {
			t.Fatalf("%s answers %d", link.ShortURL, status)
		}
	}
	create := func(c *client.Client, code string, in wire.NewLink) wire.Link {
		t.Helper()
		in.CustomAlias = &code
		link, err := c.Create(ctx, in)
		m.ok(err)
		click(link)
		return link
	}
	edit := func(code string, patch map[string]any) {
		t.Helper()
		_, err := user.Edit(ctx, code, patch, 0)
		m.ok(err)
	}
	const site = "https://" + personal + ".example/"
	plain := wire.NewLink{LongURL: site, Title: personal, Tags: []string{"shared", "old-" + personal}}
	deciding, branded := plain, plain
	deciding.FallbackURL, deciding.MaxClicks = site+"fallback", new(int64(100))
	deciding.Rules = []store.Rule{{If: store.Conditions{Language: []string{"de"}}, LongURL: site + "de"}}
	branded.Domain = "go.example"
	gone := []wire.Link{
		create(user, "gone-edited", plain), create(user, "gone-deciding", deciding), create(user, "gone-branded", branded),
		create(user, "gone-deleted", deciding), create(user, "gone-expired", deciding),
	}
	edit("gone-edited", map[string]any{"long_url": site + "later", "tags": []string{"new-" + personal}})
	edit("gone-deleted", map[string]any{"title": "later " + personal})
	edit("gone-expired", map[string]any{"expires_at": time.Now().Add(5 * time.Second)})
	m.ok(user.Delete(ctx, "gone-deleted"))
	create(admin, "kept", wire.NewLink{LongURL: "https://example.com/kept", Tags: []string{"shared"}})
	_, err = admin.Edit(ctx, create(admin, "moved", wire.NewLink{LongURL: "https://example.com/moved", Tags: []string{"team"}}).Code, map[string]any{"owner": "middle"}, 0)
	m.ok(err)
	_, err = admin.Edit(ctx, create(admin, "stays", wire.NewLink{LongURL: "https://example.com/stays"}).Code, map[string]any{"owner": "middle"}, 0)
	m.ok(err)

	says(`Transferred 1 link\.`, "owners", "transfer", "middle", "heir", "--tag", "team", "--yes")
	says(`admin +1 +0 +-\nheir +1 +0 +-\n`+leaver+` +4 +1 +laptop-`+personal+`\nmiddle +1 +0 +-\n$`, "owners", "list")
	testenv.Eventually(t, time.Minute, "the expiry", func() bool {
		link, err := admin.Get(ctx, "gone-expired")
		return err == nil && link.LongURL == ""
	})

	// The log of changes says who was erased, and the journal which codes have changed.
	traces := func() (found []string) {
		rows, err := dump()
		m.ok(err)
		if !slices.Contains(rows, storedRow{"statistics", "kept"}) {
			t.Error("another owner's link has no clicks")
		}
		for _, row := range rows {
			spendsCodes := slices.Contains([]string{"links", "journal", "lists", "checkpoint_parts"}, row.table)
			if strings.Contains(row.text, "owner.erase") || strings.Contains(row.text, "key.create") {
				continue
			} else if strings.Contains(row.text, personal) || !spendsCodes && strings.Contains(row.text, "gone-") {
				found = append(found, fmt.Sprintf("%s: %.300q", row.table, row.text))
			}
		}
		return found
	}
	if before := traces(); len(before) < 2*len(gone) {
		t.Fatalf("the store has only these traces to erase: %s", before)
	}

	// This click is still in memory when the erasure begins, and the first run of that is cut short.
	click(gone[0])
	out, err := m.run("/erase", func(n int, command *exec.Cmd) error {
		if n == 3 {
			_ = command.Process.Signal(os.Interrupt)
		}
		if n >= 3 {
			return errors.New("lost")
		}
		return nil
	}, "owners", "erase", key.Name, "--yes")
	_, cursor, _ := strings.Cut(strings.TrimSpace(out), "--resume ")
	if err == nil || cursor == "" {
		t.Fatalf("an erasure that was cut short gave %v:\n%s", err, out)
	}
	if out, err := m.run("", nil, "owners", "erase", "heir", "--yes", "--resume", cursor); err == nil || !strings.Contains(out, "cursor: is not") {
		t.Errorf("another owner's cursor gave %v:\n%s", err, out)
	}
	m.node = far
	says(`Erased `+leaver, "owners", "erase", key.Name, "--yes", "--resume", cursor)

	for _, link := range gone {
		for _, node := range nodes {
			if got := visit(node, link); got.Status != http.StatusGone {
				t.Errorf("%s answers %d %s", link.ShortURL, got.Status, got.Location)
			}
		}
	}
	if _, err := user.Me(ctx); wire.StatusOf(err) != http.StatusUnauthorized {
		t.Errorf("the owner's key gets %v", err)
	}
	if _, err := admin.Create(ctx, wire.NewLink{LongURL: "https://example.com/", CustomAlias: &gone[0].Code}); wire.StatusOf(err) != http.StatusConflict {
		t.Errorf("taking an erased code gave %v", err)
	}
	if left := traces(); len(left) > 0 {
		t.Errorf("the store still has:\n%s", strings.Join(left, "\n"))
	}
	says(`\A\{"code":"kept".*\n\z`, "links", "list", "--tag", "shared", "--json")
	says(`\A[A-Z ]+\nadmin +1 +0 +-\nheir +1 +0 +-\nmiddle +1 +0 +-\n$`, "owners", "list")
	says(`(?s)owner.erase.*finished.*owner.erase.*begun.*owner.transfer`, "audit")
}
