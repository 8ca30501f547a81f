package client_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"hopring/client"
	"hopring/edge"
	api "hopring/internal/client"
	"hopring/internal/wire"
	"hopring/store"
	"hopring/store/embedded"
)

const adminKey = "an-admin-key-for-the-client-tests"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, key string) *client.Client {
	c, _ := connectTo(t, key)
	return c
}

func connectTo(t *testing.T, key string) (_ *client.Client, server string) {
	t.Parallel()
	db, err := embedded.Open(t.TempDir())
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	node, err := edge.Start(t.Context(), edge.Config{Store: db, API: edge.APIConfig{AdminKey: adminKey}})
	check(t, err)
	t.Cleanup(func() { check(t, node.Shutdown(context.Background())) })
	c, err := client.New(node.URL(), key)
	check(t, err)
	t.Cleanup(c.Close)
	return c, node.URL()
}

func wantRefusal(t *testing.T, err error, status int, field string) {
	t.Helper()
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Status != status || refusal.Field != field {
		t.Errorf("got %#v, want %d for %q", err, status, field)
	}
}

func TestTheLifeOfALink(t *testing.T) {
	c, ctx := connect(t, adminKey), t.Context()
	in := client.NewLink{LongURL: "https://example.com/a", CustomAlias: new("docs/茶"), Title: "Tea"}
	made, err := c.Create(ctx, in)
	check(t, err)
	_, err = c.Create(ctx, in)
	wantRefusal(t, err, 409, "custom_alias")

	_, err = c.Edit(ctx, made.Code, client.Patch{"long_url": "https://example.com/b", "title": nil}, made.Version)
	check(t, err)
	_, err = c.Edit(ctx, made.Code, client.Patch{"disabled": true}, made.Version)
	wantRefusal(t, err, 412, "If-Match")
	if got, err := c.Get(ctx, made.Code); err != nil || got.LongURL != "https://example.com/b" || got.Title != "" || got.Disabled {
		t.Errorf("got %+v, %v", got, err)
	}

	from := time.Date(2026, 1, 1, 2, 0, 0, 0, time.FixedZone("", 2*3600))
	if stats, err := c.Stats(ctx, made.Code, client.Period{From: from, To: from.Add(3 * time.Hour), Hourly: true}); err != nil ||
		len(stats.Series) != 3 || !stats.From.Equal(from) {
		t.Errorf("got %+v, %v", stats, err)
	}

	check(t, c.Delete(ctx, made.Code))
	_, err = c.Get(ctx, made.Code)
	wantRefusal(t, err, 404, "")
}

func TestManyLinksSpanBatchesAndPages(t *testing.T) {
	c := connect(t, adminKey)
	in := make([]client.NewLink, 1100)
	for i := range in {
		in[i] = client.NewLink{LongURL: fmt.Sprint("https://example.com/", i), Tags: []string{fmt.Sprint(i % 2)}}
	}
	in[1050].LongURL = "javascript:1"
	results, err := c.CreateAll(t.Context(), in)
	if check(t, err); len(results) != len(in) {
		t.Fatalf("%d results", len(results))
	}
	even := map[string]bool{}
	for i, result := range results {
		if i == 1050 {
			wantRefusal(t, result.Err, 400, "long_url")
		} else if result.Err != nil || result.Link.LongURL != in[i].LongURL {
			t.Fatalf("result %d is %+v", i, result)
		} else if i%2 == 0 {
			even[result.Link.Code] = true
		}
	}
	for link, err := range c.List(t.Context(), client.Filter{Tag: "0"}) {
		if check(t, err); !even[link.Code] {
			t.Fatalf("%+v is listed twice, or has another tag", link)
		}
		delete(even, link.Code)
	}
	if len(even) > 0 {
		t.Errorf("%d links were not listed", len(even))
	}
	for range c.List(t.Context(), client.Filter{}) {
		break // which panics if the list goes on
	}
}

func TestAListEndsWithItsError(t *testing.T) {
	var failures []error
	for _, err := range connect(t, "wrong").List(t.Context(), client.Filter{}) {
		failures = append(failures, err)
	}
	if len(failures) != 1 {
		t.Fatalf("got %v", failures)
	}
	wantRefusal(t, failures[0], 401, "")
}

func TestOneCodeOnTwoDomains(t *testing.T) {
	c, server := connectTo(t, adminKey)
	ctx, books := t.Context(), c.On("bücher.example")
	_, err := books.Get(ctx, "x")
	wantRefusal(t, err, 400, "domain")
	admin, err := api.New(server, adminKey)
	check(t, err)
	defer admin.Close()
	_, err = admin.AddDomain(ctx, wire.NewDomain{Name: "bücher.example"})
	check(t, err)

	in := client.NewLink{LongURL: "https://example.com/", CustomAlias: new("x")}
	_, err = books.Create(ctx, in)
	check(t, err)
	in.Domain = "default"
	results, err := books.CreateAll(ctx, []client.NewLink{in, {LongURL: in.LongURL}})
	if check(t, err); results[0].Link.Domain != "default" || results[1].Link.Domain != "xn--bcher-kva.example" {
		t.Errorf("got %+v", results)
	}
	_, err = books.Edit(ctx, "x", client.Patch{"title": "Books"}, 0)
	check(t, err)
	for on, want := range map[*client.Client]int{c: 3, books: 2, c.On("default"): 1} {
		listed := 0
		for link, err := range on.List(ctx, client.Filter{}) {
			check(t, err)
			got, err := c.On(link.Domain).Get(ctx, link.Code)
			if listed++; err != nil || got.ShortURL != link.ShortURL || (got.Title == "Books") != (link.Code == "x" && link.Domain != "default") {
				t.Errorf("%s is %+v, %v", link.ShortURL, got, err)
			}
		}
		if listed != want {
			t.Errorf("listed %d links, want %d", listed, want)
		}
	}
	if stats, err := books.Stats(ctx, "x", client.Period{}); err != nil || stats.Domain != "xn--bcher-kva.example" {
		t.Errorf("got %+v, %v", stats, err)
	}
	check(t, books.Delete(ctx, "x"))
	if _, err := books.Get(ctx, "x"); err == nil {
		t.Error("the link is still there")
	}
	_, err = c.Get(ctx, "x")
	check(t, err)
}

func TestPreviewOfALinkThatDecides(t *testing.T) {
	c, ctx := connect(t, adminKey), t.Context()
	from := time.Date(2040, 1, 1, 2, 0, 0, 0, time.FixedZone("", 2*3600))
	link, err := c.Create(ctx, client.NewLink{LongURL: "https://example.com/", ForwardPath: true, MaxClicks: new(int64(1)), Rules: []store.Rule{{
		If:      store.Conditions{System: []string{"iOS"}, Device: []string{"Tablet"}, Language: []string{"de"}, Query: map[string]string{"a": "b c"}, From: from},
		LongURL: "https://example.com/ios",
	}}})
	check(t, err)
	visit := client.Visit{
		Country: "FJ", Language: "de-AT", System: "iOS", Device: "Tablet", Lat: new(-18.14), Lon: new(0.0),
		Query: "x=1&a=b+c", Path: "setup", At: from, Address: "192.0.2.1",
	}
	got, err := c.Preview(ctx, link.Code, visit)
	if err != nil || got.LongURL != "https://example.com/ios/setup" || got.ChosenBy != "rules" || got.Visitor.Country != "FJ" || *got.Visitor.Lat != -18.14 {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := c.Preview(ctx, link.Code, client.Visit{}); err != nil || got.Outcome != "redirect" || got.LongURL != link.LongURL {
		t.Errorf("got %+v, %v", got, err)
	}
	_, err = c.Preview(ctx, link.Code, client.Visit{Lat: visit.Lat})
	wantRefusal(t, err, 400, "lat")
	_, err = c.On("other.example").Preview(ctx, link.Code, visit)
	wantRefusal(t, err, 400, "domain")
}
