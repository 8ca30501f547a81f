package edge

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"hopring/internal/client"
	"hopring/internal/testkit/testenv"
	"hopring/internal/wire"
	"hopring/store"
)

type failingArchive struct {
	*failing
	store.Archive
}

func (s failingArchive) PutItem(ctx context.Context, item store.Item) error {
	if s.down.Load() {
		return errDown
	}
	return s.Archive.PutItem(ctx, item)
}

func TestTheRingIsChangedInAnOutageAndThatIsLoggedAfterIt(t *testing.T) {
	const key = "an-admin-key-for-this-test"
	db := openStore(t)
	shared := failingArchive{&failing{Store: db}, db.(store.Archive)}
	start := func(name string, join ...string) *Node {
		return startNode(t, Config{
			Store: shared, API: APIConfig{AdminKey: key},
			Cluster: ClusterConfig{Name: name, Listen: "127.0.0.1:0", Secret: "a secret for this test", Join: join},
		})
	}
	a := start("a")
	b := start("b", a.ClusterAddr())
	c, _ := client.New(a.URL(), key)
	defer c.Close()

	shared.down.Store(true)
	if err := c.Drain(t.Context(), "nobody", false); wire.StatusOf(err) != http.StatusNotFound {
		t.Error("draining nobody:", err)
	}
	if err := c.SetWeight(t.Context(), "a", 2); err != nil {
		t.Fatal(err)
	}
	if err := c.Drain(t.Context(), "b", true); err != nil {
		t.Fatal(err)
	}
	<-b.DrainAsked()
	shared.down.Store(false)

	var got []string
	testenv.Eventually(t, time.Minute, "both entries", func() bool {
		page, _ := c.Changes(t.Context(), "", 10) // it is tried again
		got = nil
		for _, change := range page.Changes {
			got = append(got, fmt.Sprint(change.By.ID, " ", change.Action, " ", change.Target, " ", change.Detail))
		}
		return len(got) >= 2
	})
	if want := []string{"admin ring.drain b forced", "admin ring.weight a to 2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
