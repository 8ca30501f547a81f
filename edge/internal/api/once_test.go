package api

import (
	"bytes"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hopring/edge/internal/core/strategy"
	"hopring/internal/testkit/apitest"
	"hopring/internal/wire"
	"hopring/store"
)

const batchPath = "/api/v1/batch"

func keyed(as apitest.Caller, key, body string) apitest.Answer {
	as.T.Helper()
	return as.Do("POST", urlsPath, body, wire.IdempotencyKey, key)
}

func keyedBatch(as apitest.Caller, key string, items ...string) []wire.Result {
	as.T.Helper()
	var out wire.BatchResults
	as.Do("POST", batchPath, `{"urls":[`+strings.Join(items, ",")+`]}`, wire.IdempotencyKey, key).Want(200).Into(&out)
	return out.Results
}

var kindsOfCreate = []string{`"strategy":"range"`, `"strategy":"random"`, `"strategy":"snowflake"`, `"strategy":"hash"`, `"custom_alias":"sale"`}

func TestARepeatGetsItsLinkAndUndoesNothing(t *testing.T) {
	h := newHarness(t)
	for i, kind := range kindsOfCreate {
		key := fmt.Sprint("key ", i)
		first := keyed(h.Caller, key, to(kind)).Want(201)
		again := keyed(h.Caller, `"`+key+`"`, "{ "+kind+`, "long_url": "https://example.com/"}`).Want(201)
		if !bytes.Equal(first.Body, again.Body) || first.Header.Get(wire.Replayed) != "" || again.Header.Get(wire.Replayed) != "true" ||
			first.Header.Get("Location") != again.Header.Get("Location") {
			t.Errorf("%s: got %s%v, and then %s%v", kind, first.Body, first.Header, again.Body, again.Header)
		}
		keyed(h.Caller, key, to(kind+`,"title":"another"`)).Want(422, `"field":"Idempotency-Key"`)
		h.Do("POST", batchPath, `{"urls":[`+to(kind)+`]}`, wire.IdempotencyKey, key).Want(422)

		path, code := first.Header.Get("Location"), `"code":"`+first.Link().Code+`"`
		h.Do("PATCH", path, `{"long_url":"https://example.com/new"}`).Want(200)
		keyed(h.Caller, key, to(kind)).Want(201, code, "example.com/new", `"version":2`)
		h.Do("DELETE", path, "").Want(204)
		keyed(h.Caller, key, to(kind)).Want(201, code, `"deleted":true`, `"long_url":""`)
		if h.Do("GET", path, "").Want(404); h.rows() != i+1 {
			t.Errorf("%s: %d rows", kind, h.rows())
		}
	}
	keyed(h.Caller, "another key", to(`"custom_alias":"sale"`)).Want(409)
}

func TestARepeatKeepsTheLinkThatTheHashFound(t *testing.T) {
	h := newHarness(t)
	old := h.Create(to(`"strategy":"hash"`))
	body := to(`"strategy":"hash","title":"t"`)
	first := keyed(h.Caller, "k", body).Want(201, `"existed":true`, `"differs":["title"]`)
	if again := keyed(h.Caller, "k", body); !bytes.Equal(first.Body, again.Body) {
		t.Errorf("got %s and then %s", first.Body, again.Body)
	}
	h.Do("DELETE", wire.LinkPath(old.Code), "").Want(204)
	if keyed(h.Caller, "k", body).Want(201, old.Code, `"deleted":true`); h.rows() != 1 {
		t.Errorf("%d rows", h.rows())
	}
}

func TestARepeatPassesOverASnowflakeCodeThatIsTaken(t *testing.T) {
	h := newHarness(t)
	// While the clock is behind, the ticks run on from here.
	tick := h.server.snowflake.Reserve(time.Now().Add(time.Hour), 1) + 1
	var squatters []string
	for noise := range wire.MaxBatch * 9 / 10 {
		squatters = append(squatters, to(`"custom_alias":"`+strategy.Noise{byte(noise >> 2), byte(noise << 6)}.Snowflake(tick)+`"`))
	}
	h.batch(squatters...)
	body := to(`"strategy":"snowflake"`)
	first := keyed(h.Caller, "k", body).Want(201).Link()
	if keyed(h.Caller, "k", body).Want(201, first.Code); h.rows() != len(squatters)+1 {
		t.Errorf("%d rows", h.rows())
	}
}

func TestARepeatIsNotHeldToChecksThatTheFirstTryPassed(t *testing.T) {
	h := newHarness(t)
	h.Do("POST", "/api/v1/domains", `{"name":"a.example","ignore_case":true}`).Want(201)
	var items []string
	for _, kind := range append(kindsOfCreate[:4:4], `"custom_alias":"Sale"`) {
		items = append(items, to(kind+`,"domain":"a.example","expires_at":`+h.in(time.Hour)))
	}
	one, all := keyed(h.Caller, "one", items[0]).Want(201), keyedBatch(h.Caller, "all", items...)
	h.skip.Store(int64(23 * time.Hour))
	if again := keyed(h.Caller, "one", items[0]).Want(201, one.Link().Code); !strings.HasSuffix(again.Header.Get("Location"), "?domain=a.example") {
		t.Errorf("the link is at %s", again.Header.Get("Location"))
	}
	for i, again := range keyedBatch(h.Caller, "all", items...) {
		if again.Link == nil || again.Link.ShortURL != all[i].Link.ShortURL {
			t.Errorf("%s: got %+v", items[i], again)
		}
	}
}

func TestKeysAreScopedAndChecked(t *testing.T) {
	h := newHarness(t, func(s *Server) { s.cfg.Anonymous = true })
	const key = "0b0e8c9e-5d0f-4a3b-9a53-3f6e2f1d7c11"
	ann, codes := h.user("ann"), map[string]bool{}
	for _, as := range []apitest.Caller{h.Caller, ann, h.user("ann"), h.user("bob"), h.As(""), h.As(""), h.user(anonymousOwner)} {
		codes[keyed(as, key, to("")).Want(201).Link().Code] = true
	}
	if len(codes) != 5 {
		t.Errorf("five owners got %v", codes)
	}
	keyed(h.As(""), "1", to("")).Want(400, "at least 20")
	for _, bad := range []string{"", `""`, strings.Repeat("k", 256), "é"} {
		keyed(ann, bad, to("")).Want(400, `"field":"Idempotency-Key"`)
	}
	keyed(ann, "k", `{"long_url":"example.com"}`).Want(400, `"field":"long_url"`)
	link := keyed(ann, "k", to("")).Want(201).Link()

	must(h.server.cfg.Core.Edit(t.Context(), store.Key{Code: link.Code}, func(l *store.Link) error {
		l.Owner, l.LongURL = "bob", "https://example.com/private"
		return nil
	}))
	if again := keyed(ann, "k", to("")).Want(201, link.Code); bytes.Contains(again.Body, []byte("private")) || bytes.Contains(again.Body, []byte("bob")) {
		t.Errorf("the former owner sees %s", again.Body)
	}
	ann.Do("GET", "/api/v1/me", "").Want(200, `"idempotent":true`)
}

func TestAPledgeHoldsNothingOfTheRequestAndEndsAfterADay(t *testing.T) {
	h := newHarness(t)
	keyedBatch(h.Caller, "the-key", to(`"password":"sesame","custom_alias":"sale"`), to(`"strategy":"hash"`))
	found := 0
	err := h.store.ScanItems(t.Context(), func(item store.Item) error {
		found++
		for _, text := range []string{"the-key", "sesame", "example.com", "sale", "admin"} {
			if strings.Contains(item.Group+item.Key+string(item.Data), text) {
				t.Errorf("%s holds %q", item.Group, text)
			}
		}
		if life := time.Until(item.Until); life > 24*time.Hour || life < 23*time.Hour {
			t.Errorf("%s lasts %v", item.Group, life)
		}
		return nil
	})
	if err != nil || found != 2 {
		t.Errorf("%d items, %v", found, err)
	}
}

func TestARepeatCompletesWhatGot503(t *testing.T) {
	h := newHarness(t)
	items := []string{to(`"custom_alias":"a"`), to(""), to(`"custom_alias":"a"`), `{"long_url":"no"}`, to(`"password":"p"`), to(`"domain":"a.example"`)}
	statuses := func(results []wire.Result) (list []int) {
		for _, r := range results {
			list = append(list, r.Status)
		}
		return list
	}
	h.store.broken.Store(true)
	first := statuses(keyedBatch(h.Caller, "k", items...))
	h.store.broken.Store(false)
	h.addDomains("a.example")
	second := keyedBatch(h.Caller, "k", items...)
	if fmt.Sprint(first, statuses(second)) != "[201 503 409 400 503 400] [201 201 409 400 201 201]" {
		t.Errorf("got %v and then %v", first, statuses(second))
	}
	if third := keyedBatch(h.Caller, "k", items...); !reflect.DeepEqual(second, third) || h.rows() != 4 {
		t.Errorf("%d rows; got %+v and then %+v", h.rows(), second, third)
	}
}

func TestTriesAtOnceAgreeAndMakeEachLinkOnce(t *testing.T) {
	h := newHarness(t)
	round := 0
	rapid.Check(t, func(rt *rapid.T) {
		round++
		var items []string
		for range rapid.IntRange(1, 6).Draw(rt, "links") {
			// So few names make items of one batch collide.
			name := fmt.Sprintf("r%d-%d", round, rapid.IntRange(0, 2).Draw(rt, "name"))
			kind := strings.Replace(rapid.SampledFrom(kindsOfCreate).Draw(rt, "kind"), "sale", name, 1)
			items = append(items, `{"long_url":"https://example.com/`+name+`",`+kind+`}`)
		}
		before, answers := h.rows(), make([]apitest.Answer, 3)
		var tries sync.WaitGroup
		for i := range answers {
			tries.Go(func() {
				answers[i] = h.Do("POST", batchPath, `{"urls":[`+strings.Join(items, ",")+`]}`, wire.IdempotencyKey, fmt.Sprint(round))
			})
		}
		tries.Wait()
		made, outcomes := map[string]bool{}, map[string]bool{}
		for _, answer := range answers {
			var out wire.BatchResults
			answer.Want(200).Into(&out)
			outcome := ""
			for _, result := range out.Results {
				if outcome += fmt.Sprint(" ", result.Status); result.Status == http.StatusCreated {
					outcome, made[result.Link.Code] = outcome+result.Link.Code, true
				}
			}
			outcomes[outcome] = true
		}
		if len(outcomes) != 1 || h.rows()-before != len(made) {
			rt.Fatalf("%d rows for %v: %v", h.rows()-before, items, outcomes)
		}
	})
}

func TestAMixedRingHonoursAKeyAndPromisesNothing(t *testing.T) {
	h, _ := newFeatureHarness(t, "released")
	keyed(h.Caller, "k", to("")).Want(201, keyed(h.Caller, "k", to("")).Want(201).Link().Code)
	if me := h.Do("GET", "/api/v1/me", "").Want(200); bytes.Contains(me.Body, []byte("idempotent")) {
		t.Errorf("got %s", me.Body)
	}
}
