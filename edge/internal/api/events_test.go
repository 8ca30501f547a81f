package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"hopring/edge/internal/events"
	"hopring/internal/testkit/apitest"
	"hopring/internal/wire"
	"hopring/store"
)

// A feedReader follows the feed with one key.
type feedReader struct {
	apitest.Caller
	cursor string
}

func (h *harness) turnEventsOn() *feedReader {
	if err := h.server.events.Keep(h.T.Context(), "test"); err != nil {
		h.T.Fatal(err)
	}
	return &feedReader{Caller: h.Caller}
}

func (r *feedReader) page(query string) (page wire.EventPage) {
	r.T.Helper()
	r.Do(http.MethodGet, wire.EventsPath+"?"+query, "").Want(http.StatusOK).Into(&page)
	return page
}

// next waits for so many more events.
func (r *feedReader) next(n int) (got []wire.Event) {
	r.T.Helper()
	for len(got) < n {
		page := r.page(fmt.Sprintf("wait=30&limit=%d&cursor=%s", min(n-len(got), wire.MaxBatch), r.cursor))
		if len(page.Events) == 0 {
			r.T.Fatalf("only %d of %d events came: %v", len(got), n, summarize(got))
		}
		got, r.cursor = append(got, page.Events...), page.NextCursor
	}
	return got
}

// expect requires the next events, each as its type without "link.", its code and its version.
func (r *feedReader) expect(want ...string) []wire.Event {
	r.T.Helper()
	got := r.next(len(want))
	if !slices.Equal(summarize(got), want) {
		r.T.Fatalf("the feed has %q, want %q", summarize(got), want)
	}
	return got
}

func summarize(events []wire.Event) (lines []string) {
	for _, e := range events {
		lines = append(lines, fmt.Sprintf("%s %s %d", strings.TrimPrefix(string(e.Type), "link."), e.Data.Code, e.Data.Version))
	}
	return lines
}

func TestEveryKindOfChangeIsOneEvent(t *testing.T) {
	h := newHarness(t, (*Server).MountTransfer)
	h.Do(http.MethodGet, wire.EventsPath, "").Want(http.StatusConflict, "--events")
	h.Create(to(`"custom_alias":"before"`))
	feed := h.turnEventsOn()

	generated := h.Create(to(`"title":"Spring"`))
	if e := feed.expect("created " + generated.Code + " 1")[0]; e.Data.LongURL != generated.LongURL || e.Data.Title != "Spring" ||
		e.Data.ShortURL != generated.ShortURL || !e.Timestamp.Equal(generated.CreatedAt) || e.Cursor != feed.cursor {
		t.Errorf("the event of %+v is %+v", generated, e)
	}

	h.Create(to(`"custom_alias":"a"`))
	h.Do(http.MethodPost, urlsPath, to(`"custom_alias":"a"`)).Want(http.StatusConflict)
	h.Do(http.MethodPatch, urlsPath+"/a", `{"title":"two"}`).Want(http.StatusOK)
	h.Do(http.MethodPatch, urlsPath+"/a", `{"title":"refused"}`, "If-Match", "1").Want(http.StatusPreconditionFailed)
	h.Do(http.MethodPatch, urlsPath+"/a", `{"title":"three"}`).Want(http.StatusOK)
	h.Do(http.MethodPut, urlsPath+"/b", to("")).Want(http.StatusCreated)
	h.Do(http.MethodPut, urlsPath+"/b", to("")).Want(http.StatusOK)
	h.Do(http.MethodPut, urlsPath+"/b", to(`"title":"put"`)).Want(http.StatusOK)
	h.Do(http.MethodPost, urlsPath+"/a/revert", `{"version":2}`).Want(http.StatusOK)
	h.Do(http.MethodPatch, urlsPath+"/before", `{"owner":"ann"}`).Want(http.StatusOK)
	h.Do(http.MethodDelete, urlsPath+"/b", "").Want(http.StatusNoContent)
	h.Do(http.MethodDelete, urlsPath+"/b", "").Want(http.StatusNoContent)
	h.store.failedTitle.Store(new("never"))
	h.Do(http.MethodPatch, urlsPath+"/a", `{"title":"never"}`).Want(http.StatusServiceUnavailable)
	h.Do(http.MethodPatch, urlsPath+"/a", `{"title":"five"}`).Want(http.StatusOK)
	got := feed.expect("created a 1", "updated a 2", "updated a 3", "created b 1", "updated b 2", "updated a 4", "updated before 2", "deleted b 3", "updated a 5")
	if got[1].Data.Title != "two" || got[5].Data.Title != "two" || got[6].Data.Owner != "ann" || got[8].Data.Title != "five" {
		t.Errorf("the events do not show each version: %+v", got)
	}
	if gone := got[7].Data; !gone.Deleted || gone.LongURL != "" {
		t.Errorf("a delete's event has %+v", gone)
	}

	batch := `{"urls":[` + strings.Repeat(to("")+",", 599) + to(`"custom_alias":"c"`) + `]}`
	var made wire.BatchResults
	for range 2 {
		h.Do(http.MethodPost, "/api/v1/batch", batch, wire.IdempotencyKey, "once").Want(http.StatusOK).Into(&made)
	}
	told := summarize(feed.next(600))
	for _, result := range made.Results {
		if !slices.Contains(told, "created "+result.Link.Code+" 1") {
			t.Fatalf("%s has no event", result.Link.Code)
		}
	}
	for range 2 {
		h.Do(http.MethodPost, "/api/v1/import", `{"links":[{"code":"old","long_url":"https://example.com/"}]}`).Want(http.StatusOK)
		h.Do(http.MethodPost, wire.BatchEditPath, `{"urls":[{"code":"c","patch":{"disabled":true}}]}`).Want(http.StatusOK)
	}
	h.Create(to(`"custom_alias":"last"`))
	feed.expect("created old 1", "updated c 2", "created last 1")
}

func TestUsersGetOnlyTheirOwnEvents(t *testing.T) {
	h := newHarness(t)
	admin := h.turnEventsOn()
	ann := &feedReader{Caller: h.As(h.NewKey(`{"name":"a","owner":"ann"}`).Key)}
	bob := &feedReader{Caller: h.As(h.NewKey(`{"name":"b","owner":"bob"}`).Key)}
	h.As("").Do(http.MethodGet, wire.EventsPath, "").Want(http.StatusUnauthorized)

	ann.Create(to(`"custom_alias":"anns","password":"open sesame"`))
	bob.Create(to(`"custom_alias":"bobs"`))
	h.Do(http.MethodPatch, urlsPath+"/bobs", `{"owner":"ann"}`).Want(http.StatusOK)
	bob.Create(to(`"custom_alias":"more"`))
	all := admin.expect("created anns 1", "created bobs 1", "updated bobs 2", "created more 1")
	ann.expect("created anns 1", "updated bobs 2")
	bob.expect("created bobs 1", "created more 1")
	if text := must(json.Marshal(all)); !all[0].Data.HasPassword || strings.Contains(string(text), "$2") {
		t.Errorf("a protected link's event is %s", text)
	}

	for cursor, done := "", false; !done; {
		var step wire.OwnerStep
		h.Do(http.MethodPost, "/api/v1/owners/bob/erase", fmt.Sprintf(`{"confirm":"bob","cursor":%q}`, cursor)).Want(http.StatusOK).Into(&step)
		cursor, done = step.NextCursor, step.Stage == wire.StageWait
	}
	admin.cursor = ""
	if e := admin.expect("created anns 1", "updated bobs 2", "deleted more 2")[2]; e.Data.Owner == "bob" {
		t.Errorf("an erasure's own event names the owner: %+v", e)
	}
}

func TestReadingTheFeed(t *testing.T) {
	h := newHarness(t)
	feed := h.turnEventsOn()
	start := feed.page("cursor=now").NextCursor
	link := h.Create(to(`"custom_alias":"a"`))
	h.Do(http.MethodPatch, urlsPath+"/a", `{"title":"two"}`).Want(http.StatusOK)
	row := must(h.store.GetQuorum(t.Context(), store.Key{Code: link.Code}))
	for range 2 {
		if err := h.server.events.Emit(t.Context(), events.News{Type: wire.LinkBroken, Link: row, Occasion: "1", Extra: map[string]string{"title": "extra"}}); err != nil {
			t.Fatal(err)
		}
	}
	h.Do(http.MethodDelete, urlsPath+"/a", "").Want(http.StatusNoContent)
	all := feed.expect("created a 1", "updated a 2", "broken a 2", "deleted a 3")
	if all[2].Data.Title != "extra" || all[2].Data.LongURL != link.LongURL {
		t.Errorf("news has %+v", all[2].Data)
	}

	for query, want := range map[string][]string{
		"cursor=" + start + "&limit=1":                {"created a 1"},
		"cursor=" + all[1].Cursor:                     {"broken a 2", "deleted a 3"},
		"cursor=now":                                  nil,
		"type=link.deleted&type=link.created":         {"created a 1", "deleted a 3"},
		"order=newest&limit=2":                        {"deleted a 3", "broken a 2"},
		"order=newest&cursor=" + all[1].Cursor:        {"updated a 2", "created a 1"},
		"wait=1&type=link.clicks&cursor=" + start:     nil,
		"order=oldest&limit=1&type=link.broken&wait=": {"broken a 2"},
	} {
		page := feed.page(query)
		if got := summarize(page.Events); !slices.Equal(got, want) || page.EndCursor != feed.cursor || page.More != strings.Contains(query, "limit") {
			t.Errorf("%s gives %q in %+v, want %q", query, got, page, want)
		}
	}
	for _, query := range []string{"cursor=1", "cursor=" + start + "x", "limit=0", "wait=31", "type=link.moved", "order=up", "wait=1&order=newest"} {
		field, _, _ := strings.Cut(query, "=")
		h.Do(http.MethodGet, wire.EventsPath+"?"+query, "").Want(http.StatusBadRequest, `"field":"`+field+`"`)
	}

	if err := h.server.events.Release(t.Context(), "test"); err != nil {
		t.Fatal(err)
	}
	h.Do(http.MethodGet, wire.EventsPath, "").Want(http.StatusConflict)
	h.Create(to(`"custom_alias":"untold"`))
	h.turnEventsOn()
	h.Do(http.MethodGet, wire.EventsPath+"?cursor="+feed.cursor, "").Want(http.StatusGone, "begun anew", feed.page("").NextCursor)
}

// The first try makes its link while events are off, as if it had died before it reached the outbox.
func TestRule31WhenARepeatFindsItsGeneratedLink(t *testing.T) {
	h := newHarness(t)
	create := func(key string) wire.Link {
		return h.Do(http.MethodPost, urlsPath, to(""), wire.IdempotencyKey, key).Want(http.StatusCreated).Link()
	}
	plain, edited := create("plain"), create("edited")
	h.Do(http.MethodPatch, wire.LinkPath(edited.Code), `{"title":"two"}`).Want(http.StatusOK)
	feed := h.turnEventsOn()
	create("plain")
	feed.expect("created " + plain.Code + " 1")
	create("edited")
	feed.expect("created " + edited.Code + " 2")
}

func TestADrainEndsTheWaits(t *testing.T) {
	h := newHarness(t)
	feed := h.turnEventsOn()
	h.endWaits()
	began := time.Now()
	if page := feed.page("wait=30"); len(page.Events) > 0 || time.Since(began) >= wire.MaxEventWait {
		t.Errorf("the wait ran its course, and gave %+v", page)
	}
}

func TestLargeLinksFillSeveralRows(t *testing.T) {
	h := newHarness(t)
	feed, link := h.turnEventsOn(), wire.NewLink{LongURL: "https://example.com/" + strings.Repeat("x", 8000)}
	h.Do(http.MethodPost, "/api/v1/batch", string(must(json.Marshal(wire.Batch{URLs: slices.Repeat([]wire.NewLink{link}, 100)})))).Want(http.StatusOK)
	for _, e := range feed.next(100) {
		if e.Data.LongURL != link.LongURL {
			t.Fatalf("an event has a destination of %d bytes", len(e.Data.LongURL))
		}
	}
}
