package client

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"hopring/internal/wire"
)

func TestACreateIsRepeatedOnlyWhereItsKeyIsHonoured(t *testing.T) {
	const (
		unsure = `503 {"detail":"the store did not answer"}`
		cutOff = `503 {"detail":"cut off","field":"Idempotency-Key"}`
		made   = `201 {"code":"a"}`
	)
	for _, c := range []struct {
		honoured bool
		answers  []string
		// keys has k for each try with the key, and - for one without.
		keys   string
		status int
	}{
		{true, []string{unsure, `502 <html>`, `201 {"co`, made}, "kkkk", 0},
		{false, []string{unsure}, "k", 503},
		{true, []string{`409 {"detail":"taken"}`}, "k", 409},
		{true, slices.Repeat([]string{unsure}, maxAttempts), "kkkkk", 503},
		{true, []string{cutOff, made}, "k-", 0},
		{true, []string{cutOff, unsure}, "k-", 503},
		{true, []string{unsure, cutOff, made}, "kkk", 0}, // the first try may have made it
	} {
		synctest.Test(t, func(t *testing.T) {
			keys, first := "", ""
			_, err := against(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodGet {
					fmt.Fprintf(w, `{"idempotent":%t}`, c.honoured)
					return
				}
				var status int
				_, _ = fmt.Sscan(c.answers[len(keys)], &status)
				w.WriteHeader(status)
				fmt.Fprint(w, c.answers[len(keys)][4:])
				key := strings.Join(r.Header[strings.ToLower(wire.IdempotencyKey)], "")
				if keys == "" {
					first = key
				}
				keys += map[string]string{first: "k", "": "-"}[key]
			}).Create(t.Context(), wire.NewLink{})
			if keys != c.keys || wire.StatusOf(err) != c.status || c.status == 0 && err != nil {
				t.Errorf("%+v: tries %q, %v", c, keys, err)
			}
		})
	}
}

func TestALostAnswerOfTheFirstReleaseMakesNoTwin(t *testing.T) {
	var mu sync.Mutex
	creates := 0
	c := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if r.Method == http.MethodPost {
			creates++
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, `{}`)
	})
	// It is on a connection that has been used that net/http repeats a request.
	if _, err := c.Me(t.Context()); err != nil {
		t.Fatal(err)
	}
	_, err := c.Create(t.Context(), wire.NewLink{})
	mu.Lock()
	defer mu.Unlock()
	if err == nil || creates != 1 {
		t.Errorf("%d creates, %v", creates, err)
	}
}

func TestABatchIsCompletedUnderItsKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const link, unsure = `{"status":201,"link":{}}`, `{"status":503,"error":{"status":503}}`
		answers, keys := []string{link + "," + unsure, unsure + "," + link}, map[string]int{}
		results, err := against(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				fmt.Fprint(w, `{"idempotent":true}`)
				return
			}
			keys[fmt.Sprint(r.Header[strings.ToLower(wire.IdempotencyKey)])]++
			fmt.Fprintf(w, `{"results":[%s]}`, answers[0])
			answers = answers[1:]
		}).CreateAll(t.Context(), []wire.NewLink{{}, {CustomAlias: new("a")}})
		if err != nil || slices.ContainsFunc(results, unconfirmed) || len(keys) != 1 || keys["[]"] != 0 {
			t.Errorf("got %+v under %v: %v", results, keys, err)
		}
	})
}
