package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hopring/internal/client"
	"hopring/internal/testkit/apitest"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
	"hopring/store"
)

func (s apiSuite) put(*testing.T) {
	const path, body = "/api/v1/urls/put", `{"long_url":"https://example.com/put","tags":["b","a"]}`
	if answer := s.node(0).Do("PUT", path, body); !answer.Repeated {
		answer.Want(201)
	}
	s.node(1).Do("PUT", path, body).Want(200, `"version":1`)
	s.node(2).Do("PUT", path, `{"long_url":"https://example.com/replaced"}`).Want(200, `"version":2`, `"tags":[]`)
}

// campaign is a batch of links that share a tag. Every tenth has another kind of code than the usual one.
func campaign(tag string, size int) (batch wire.Batch) {
	for i := range size {
		link := wire.NewLink{LongURL: fmt.Sprintf("https://example.com/%s/%d", tag, i), Tags: []string{tag}}
		if i%40 == 39 {
			link.CustomAlias = new(fmt.Sprint(tag, "-", i))
		} else if i%10 == 9 {
			link.Strategy = []string{"random", "snowflake", "hash"}[i%40/10]
		}
		batch.URLs = append(batch.URLs, link)
	}
	return batch
}

// sendCampaign returns the code of each link, under the key that is their tag.
func sendCampaign(at apitest.Caller, batch wire.Batch) (codes []string) {
	body, _ := json.Marshal(batch) // it has only strings
	answer := at.Do("POST", "/api/v1/batch", string(body), wire.IdempotencyKey, batch.URLs[0].Tags[0])
	var out wire.BatchResults
	if err := json.Unmarshal(answer.Body, &out); err != nil || len(out.Results) != len(batch.URLs) {
		at.T.Errorf("got %d %.200s", answer.Status, answer.Body)
	}
	for i, result := range out.Results {
		if result.Link == nil {
			at.T.Errorf("link %d: %v", i, result.Error)
			return nil
		}
		codes = append(codes, result.Link.Code)
	}
	return codes
}

func TestKeyedCreatesOnRing(t *testing.T) {
	t.Parallel()
	cfg := testcassandra.Config(t)
	nodes := testnode.Ring(t, 3, "--cassandra", strings.Join(cfg.Hosts, ","), "--keyspace", cfg.Keyspace)
	db, transport := testcassandra.Open(t, cfg), new(http.Transport)
	t.Cleanup(transport.CloseIdleConnections)
	s := apiSuite{apitest.New(t, transport, nodes[0].URL, testnode.AdminKey), nodes}
	s.Patient = true

	// rows reads the store itself, where a twin that no list shows would be too.
	rows := func(tag string) (codes []string) {
		if err := db.ScanLinks(t.Context(), func(link store.Link) error {
			if slices.Contains(link.Tags, tag) {
				codes = append(codes, link.Code)
			}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
		return slices.Sorted(slices.Values(codes))
	}
	// repeatAtOnce requires that all tries agree, and that the store and its list have those links alone.
	repeatAtOnce := func(batch wire.Batch, at ...int) []string {
		t.Helper()
		tag, answers := batch.URLs[0].Tags[0], make([][]string, len(at))
		var tries sync.WaitGroup
		for i, node := range at {
			tries.Go(func() { answers[i] = sendCampaign(s.node(node), batch) })
		}
		tries.Wait()
		var listed []string
		for cursor := ""; ; {
			var page wire.LinkPage
			s.node(at[0]).Do("GET", "/api/v1/urls?limit=1000&tag="+tag+"&cursor="+cursor, "").Want(200).Into(&page)
			for _, link := range page.URLs {
				listed = append(listed, link.Code)
			}
			if cursor = page.NextCursor; cursor == "" {
				break
			}
		}
		slices.Sort(listed)
		if stored := rows(tag); len(slices.CompactFunc(answers, slices.Equal)) != 1 || len(stored) != len(batch.URLs) ||
			!slices.Equal(stored, listed) || !slices.Equal(stored, slices.Sorted(slices.Values(answers[0]))) {
			t.Fatalf("%s: %d rows and %d listed for %d links, or the tries disagree", tag, len(stored), len(listed), len(batch.URLs))
		}
		return answers[0]
	}

	batch := campaign("rivals", 40)
	codes := repeatAtOnce(batch, 0, 1, 2, 0, 1, 2)
	for i, code := range codes {
		s.wantEverywhere(code, http.StatusFound, batch.URLs[i].LongURL)
	}

	edited, deleted := []int{0, 9, 29}, []int{1, 19, 39}
	for i := range edited {
		s.Do("PATCH", wire.LinkPath(codes[edited[i]]), `{"long_url":"https://example.com/edited"}`).Want(200)
		s.Do("DELETE", wire.LinkPath(codes[deleted[i]]), "").Want(204)
	}
	if again := sendCampaign(s.node(1), batch); !slices.Equal(again, codes) {
		t.Errorf("after edits the repeat got %q, want %q", again, codes)
	}
	for i := range edited {
		s.node(2).Do("GET", wire.LinkPath(codes[edited[i]]), "").Want(200, "example.com/edited")
		s.node(2).Do("GET", wire.LinkPath(codes[deleted[i]]), "").Want(404)
	}

	// A password takes so long to hash that the batch is surely under way when its first links are there.
	batch = campaign("killed", 240)
	for i := 200; i < 208; i++ {
		batch.URLs[i].Password = new(fmt.Sprint("password ", i))
	}
	made := nodes[0].Metric("hopring_links_created_total")
	var dying sync.WaitGroup
	dying.Go(func() {
		req := client.Request{Method: "POST", Path: "/api/v1/batch", Body: batch, Header: http.Header{wire.IdempotencyKey: {"killed"}}}
		_ = nodes[0].Client().Call(t.Context(), req, nil) // the rows tell how far it got
	})
	testenv.Eventually(t, time.Minute, "the batch to begin", func() bool { return nodes[0].Metric("hopring_links_created_total") > made })
	nodes[0].Kill()
	dying.Wait()
	t.Logf("the node died after %d of %d links", len(rows("killed")), len(batch.URLs))
	s.nodes = nodes[1:]
	for i, code := range repeatAtOnce(batch, 0, 1)[:200] {
		s.wantEverywhere(code, http.StatusFound, batch.URLs[i].LongURL)
	}
}
