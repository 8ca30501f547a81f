package upgrade

import (
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
)

// An installation is what one version stored, as its users saw it.
type installation struct {
	userKey, revokedKey string
	seen                map[string]any
}

const clicksPath = "/urls/clicked/stats?from=2025-01-01&to=2060-01-01"

// populate stores every kind of link, keys and clicks.
func populate(t *testing.T, n *testnode.Node) *installation {
	in := &installation{userKey: call(t, n, 201, "POST", "/keys", `{"name":"Ann's","owner":"ann"}`).member("key")}
	revoked := call(t, n, 201, "POST", "/keys", `{"role":"admin"}`)
	in.revokedKey = revoked.member("key")
	call(t, n, 204, "DELETE", "/keys/"+revoked.member("id"), "")

	for i, options := range []string{
		`"strategy":"range"`, `"strategy":"random"`, `"strategy":"hash"`, `"strategy":"snowflake"`, `"custom_alias":"docs/茶N"`, `"custom_alias":"AbCdEfN"`,
	} {
		for fate := range 4 {
			body := fmt.Sprintf(`{"long_url":"https://example.com/%d/%d?a=%%2F#b",%s`, i, fate, strings.ReplaceAll(options, "N", fmt.Sprint(fate)))
			if fate == 0 {
				body += `,"title":"A \"title\"","tags":["print","茶"],"expires_at":"2037-01-02T03:04:05.678Z","redirect_status":307,"forward_query":true`
			}
			path := "/urls/" + url.PathEscape(ask(t, n.URL, in.userKey, "POST", "/api/v1/urls", body+"}").member("code"))
			switch fate {
			case 1:
				call(t, n, 200, "PATCH", path, `{"long_url":"https://example.com/edited","tags":["print"],"expires_at":"2999-01-01T00:00:00Z"}`)
			case 2:
				call(t, n, 200, "PATCH", path, `{"disabled":true}`)
			case 3:
				call(t, n, 204, "DELETE", path, "")
			}
		}
	}
	call(t, n, 200, "POST", "/import", `{"links":[{"code":"expired","expires_at":"2021-01-01T00:00:00Z"},
		{"code":"clicked","long_url":"https://example.com/","created_at":"2015-01-01T00:00:00Z","imported_clicks":40}]}`)
	for range 3 {
		n.Visit("clicked")
	}
	testenv.Eventually(t, patience, "the clicks", func() bool { return call(t, n, 200, "GET", clicksPath, "").member("bot_clicks") == "3" })
	if in.seen = in.observe(t, n); len(in.seen["links"].(map[string]any)) != 26 {
		t.Fatalf("it holds %v", in.seen["links"])
	}
	return in
}

// observe reads all there is, in a form that does not depend on the store's order. It counts no click.
func (in *installation) observe(t *testing.T, n *testnode.Node) map[string]any {
	links, visits, keys := map[string]any{}, map[string]any{}, map[string]any{}
	seen := map[string]any{"links": links, "visits": visits, "keys": keys, "clicks": call(t, n, 200, "GET", clicksPath, "").json()}
	for text := range strings.Lines(call(t, n, 200, "GET", "/export?secrets=true", "").body) {
		line := answer{body: text}
		switch object := line.json().(map[string]any); {
		case object["code"] != nil:
			code := line.member("code")
			visit := ask(t, n.URL, "", "HEAD", "/"+code+"?q=1", "")
			links[code], visits[code] = object, fmt.Sprint(visit.status, visit.header.Get("Location"))
		case object["api_keys"] != nil:
			keys[fmt.Sprint(object["api_keys"].([]any)[0].(map[string]any)["id"])] = object
		case object["secret"] != nil:
			seen["secret"] = object["secret"]
		}
	}
	for _, query := range []string{"owner=ann", "tag=print", "prefix=docs"} {
		listed := call(t, n, 200, "GET", "/urls?limit=1000&"+query, "").json().(map[string]any)["urls"].([]any)
		slices.SortFunc(listed, func(a, b any) int {
			return strings.Compare(a.(map[string]any)["code"].(string), b.(map[string]any)["code"].(string))
		})
		seen[query] = listed
	}
	user := ask(t, n.URL, in.userKey, "GET", "/api/v1/me", "").json().(map[string]any)
	delete(user, "rules") // it says what the node can do, and nothing of what is stored
	delete(user, "idempotent")
	seen["user"] = user
	seen["revoked"] = ask(t, n.URL, in.revokedKey, "GET", "/api/v1/me", "").status
	return seen
}

// laterMember matches what the released version does not show. It must be back after the next upgrade.
var laterMember = regexp.MustCompile(`/(locked|updated_at|updated_by|updated_by_name) is missing$`)

// whole requires a node to have all of the installation but for the parts named, and to go on from there.
func (in *installation) whole(t *testing.T, n *testnode.Node, except ...string) {
	t.Helper()
	now := in.observe(t, n)
	for part, was := range in.seen {
		if !slices.Contains(except, part) {
			for _, loss := range losses(part, was, now[part], sameValue) {
				if n.Binary != string(released(t)) || !laterMember.MatchString(loss) {
					t.Error(loss)
				}
			}
		}
	}
	call(t, n, 409, "POST", "/urls", `{"long_url":"https://example.com/","custom_alias":"docs/茶3"}`)
	link := call(t, n, 201, "POST", "/urls", `{"long_url":"https://example.com/later"}`)
	if _, location := n.Visit(link.member("code")); location != "https://example.com/later" {
		t.Errorf("a new link leads to %q", location)
	}
}

// The second half of each test is the rollback.
func TestTheEmbeddedStoreItsBackupAndItsExportOpenWhole(t *testing.T) {
	for _, pair := range [][2]version{{released(t), current(t)}, {current(t), released(t)}} {
		from, to, backup, export := pair[0], pair[1], filepath.Join(t.TempDir(), "backup"), filepath.Join(t.TempDir(), "export.jsonl")
		t.Run("from "+filepath.Base(string(from)), func(t *testing.T) {
			t.Parallel()
			n := from.serve(t)
			in := populate(t, n)
			from.run(t, 0, "Backed up", "store", "backup", "--data-dir", n.DataDir, backup)
			from.run(t, 0, "Exported 26 links", "export", "--server", n.URL, "--output", export)
			to.replace(n)
			in.whole(t, n)
			from.replace(n)
			in.whole(t, n)

			restored := newDataDir(t)
			to.run(t, 0, "Restored", append([]string{"store", "restore", backup}, restored...)...)
			in.whole(t, to.serve(t, restored...))

			imported := to.serve(t)
			to.run(t, 0, "", "import", "--server", imported.URL, export)
			in.whole(t, imported, "clicks")
		})
	}
}

func TestAKeyspaceAndItsBackupOpenWhole(t *testing.T) {
	t.Parallel()
	old, now, keyspace, backup := released(t), current(t), newKeyspace(t), filepath.Join(t.TempDir(), "backup")
	n := old.serve(t, keyspace...)
	in := populate(t, n)
	old.run(t, 0, "Backed up", append([]string{"store", "backup", backup}, keyspace...)...)
	now.replace(n)
	in.whole(t, n)
	old.replace(n)
	in.whole(t, n)

	restored := newKeyspace(t)
	now.run(t, 0, "Restored", append([]string{"store", "restore", backup}, restored...)...)
	n = now.serve(t, restored...)
	in.whole(t, n)
	old.replace(n)
	in.whole(t, n)
}
