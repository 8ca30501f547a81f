package upgrade

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// wantAuthors takes a version and its author for each in the history of the link "sale".
func wantAuthors(t *testing.T, n *testnode.Node, want ...string) {
	t.Helper()
	var history wire.History
	check(t, json.Unmarshal([]byte(call(t, n, 200, "GET", "/urls/sale/history", "").body), &history))
	var got []string
	for _, v := range history.Versions {
		got = append(got, strings.TrimSpace(fmt.Sprint(v.Version, " ", v.UpdatedBy)))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the history is %q, want %q", got, want)
	}
}

func TestAReleasedNodesEditHasNoAuthor(t *testing.T) {
	t.Parallel()
	old, now := released(t), current(t)
	n := now.serve(t, newDataDir(t)...)
	call(t, n, 201, "POST", "/urls", `{"long_url":"`+open+`","custom_alias":"sale"}`)
	call(t, n, 200, "PATCH", "/urls/sale", `{"title":"new"}`)
	old.replace(n)
	call(t, n, 200, "PATCH", "/urls/sale", `{"title":"old"}`)
	now.replace(n)
	wantAuthors(t, n, "3", "1 admin")
	wantIn(t, call(t, n, 200, "GET", "/export", ""), `{"hopring_export":1}`)
}

func TestHistoryAndTakedownsBesideAReleasedNode(t *testing.T) {
	t.Parallel()
	old, now, keyspace := released(t), current(t), newKeyspace(t)
	flags := slices.Concat(keyspace, usualFlags)
	n1 := testnode.NewMember(t, "n1", nil, flags...)
	n1.Binary = string(old)
	n1.Start()
	n2 := testnode.NewMember(t, "n2", []*testnode.Node{n1}, flags...)
	n2.Start()
	awaitRing(t, n2, 2)

	wantIn(t, call(t, n2, 200, "POST", "/import", `{"links":[{"code":"sale","long_url":"`+open+`","owner":"ann"}]}`), `"status":201`)
	call(t, n2, 200, "PATCH", "/urls/sale", `{"title":"new"}`)
	wantIn(t, call(t, n2, 409, "PATCH", "/urls/sale", `{"locked":true}`), "locks is held back by n1")
	wantIn(t, call(t, n2, 409, "PATCH", "/urls/sale", `{"owner":"bob"}`), "transfers is held back by n1")
	now.run(t, 0, "sale is not locked", "links", "disable", "sale", "--server", n2.URL)
	// The keyspace has no place for the creator.
	wantAuthors(t, n2, "3 admin", "2 admin", "1")
	if by := call(t, n2, 200, "GET", "/urls/sale", "").member("updated_by"); by != "<nil>" {
		t.Errorf("the row has the author %s, so the keyspace was widened under the released node", by)
	}

	// The first takedown that can lock adds the columns, and works whether or not they come in time.
	n1.Stop()
	testenv.Eventually(t, patience, "a lock", func() bool {
		a := ask(t, n2.URL, testnode.AdminKey, "PATCH", "/api/v1/urls/sale", `{"disabled":true}`)
		return a.status == http.StatusOK && a.member("locked") == "true"
	})
	wantIn(t, call(t, n2, 200, "GET", "/urls/sale", ""), `"updated_by":"admin"`)

	n1.Start()
	call(t, n1, 200, "PATCH", "/urls/sale", `{"title":"old"}`)
	if a := call(t, n2, 200, "GET", "/urls/sale/history?limit=1", ""); strings.Contains(a.body, "updated_by") || !strings.Contains(a.body, `"missing":1`) {
		t.Errorf("after the released node's edit: %s", a.body)
	}
}
