package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"hopring/internal/testkit/apitest"
	"hopring/internal/wire"
)

func sendEdits(c apitest.Caller, edits ...string) []wire.Result {
	c.T.Helper()
	var out wire.BatchResults
	c.Do(http.MethodPost, wire.BatchEditPath, `{"urls":[`+strings.Join(edits, ",")+`]}`).Want(http.StatusOK).Into(&out)
	return out.Results
}

func TestEachEditOfABatchHasItsOwnResult(t *testing.T) {
	var charged []string
	h := newHarness(t, func(s *Server) {
		s.Limit = func(r *Request, class Class, cost int) error {
			if strings.Contains(r.operation, "batch") {
				charged = append(charged, fmt.Sprint(class, " ", cost))
			}
			return nil
		}
	})
	user := h.As(h.NewKey(`{}`).Key)
	user.Spec = nil // some items break it on purpose
	h.Create(to(`"custom_alias":"theirs"`))
	for _, code := range []string{"a", "b", "c"} {
		user.Create(to(`"tags":["x","y"],"custom_alias":"` + code + `"`))
	}
	full := must(json.Marshal(strings.Split("abcdefghijklmnopqrst", "")))
	cases := []struct{ edit, want string }{
		{`{"code":"a","patch":{"add_tags":["z"],"remove_tags":["x"]}}`, "200 v2 [y z]"},
		{`{"code":"a","patch":{"add_tags":["y"],"disabled":false}}`, "200 v2 [y z] unchanged"},
		{`{"code":"a","version":1,"patch":{"title":"late"}}`, "412 version"},
		{`{"code":"a","version":2,"domain":"default","patch":{"tags":null}}`, "200 v3 []"},
		{`{"code":"b","delete":true,"version":7}`, "412 version"},
		{`{"code":"b","delete":true}`, "204"},
		{`{"code":"b","delete":true,"version":1}`, "204 unchanged"},
		{`{"code":"b","patch":{}}`, "404"},
		{`{"code":"theirs","delete":true}`, "404"},
		{`{"code":"unknown","patch":{"password":"secret"}}`, "404"},
		{`{"code":"c","patch":{"add_tags":` + string(full) + `}}`, "400 add_tags"},
		{`{"code":"c","patch":{"add_tags":["x"],"tags":[]}}`, "400 add_tags"},
		{`{"code":"c","patch":{"add_tags":["x"],"remove_tags":["x"]}}`, "400 remove_tags"},
		{`{"code":"c","patch":{"long_url":"nowhere"}}`, "400 long_url"},
		{`{"code":"c","patch":{},"delete":true}`, "400 patch"},
		{`{"code":"c"}`, "400 patch"},
		{`{"code":"c","delete":true,"version":0}`, "400 version"},
		{`{"code":"c","delete":true,"domain":"other.example"}`, "400 domain"},
		{`{"code":"c","disabled":true}`, "400 disabled"},
		{`{"delete":true}`, "400 code"},
		{`7`, "400"},
		{`{"code":"c","patch":{"title":"` + strings.Repeat("x", defaultMaxBody) + `"}}`, "413"},
		{`{"code":"c","patch":{"disabled":true}}`, "200 v2 [x y]"},
	}
	var edits []string
	for _, c := range cases {
		edits = append(edits, c.edit)
	}
	for i, result := range sendEdits(user, edits...) {
		got := fmt.Sprint(result.Status)
		if result.Link != nil {
			got += fmt.Sprintf(" v%d %v", result.Link.Version, result.Link.Tags)
		} else if result.Error != nil {
			got += " " + result.Error.Field
		}
		if result.Unchanged {
			got += " unchanged"
		}
		if strings.TrimSpace(got) != cases[i].want {
			t.Errorf("%.100s: got %s (%v), want %s", cases[i].edit, got, result.Error, cases[i].want)
		}
	}
	if want := fmt.Sprint("write ", len(cases)); !slices.Equal(charged, []string{want}) {
		t.Errorf("the batch counted as %q, want %q", charged, want)
	}
	h.Do(http.MethodGet, urlsPath+"/theirs", "").Want(http.StatusOK, `"version":1`)
	h.As("").Do(http.MethodPost, wire.BatchEditPath, `{"urls":[{"code":"a","delete":true}]}`).Want(http.StatusUnauthorized)
}

func TestABatchThatSetsAPasswordCanBeRepeated(t *testing.T) {
	h := newHarness(t)
	h.Patient = true // a hash may outlast its turn
	h.Create(to(`"custom_alias":"a"`))
	for i, step := range []struct {
		password string
		version  int64
	}{{"one", 2}, {"one", 2}, {"two", 3}} {
		if got := sendEdits(h.Caller, `{"code":"a","patch":{"password":"`+step.password+`"}}`)[0]; got.Link == nil || got.Link.Version != step.version {
			t.Fatalf("step %d gave %+v, want version %d", i, got, step.version)
		}
	}
}

// A batch must do what its items would do one after another.
func TestEditsOfOneLinkApplyInOrder(t *testing.T) {
	h := newHarness(t)
	rapid.Check(t, func(rt *rapid.T) {
		links := []wire.Link{h.Create(to("")), h.Create(to(""))}
		var edits []string
		var want []wire.Link
		for range rapid.IntRange(1, 6).Draw(rt, "edits") {
			link, tag := &links[rapid.IntRange(0, 1).Draw(rt, "link")], rapid.SampledFrom([]string{"x", "y"}).Draw(rt, "tag")
			verb, had := rapid.SampledFrom([]string{"add", "remove"}).Draw(rt, "verb"), slices.Contains(link.Tags, tag)
			if verb == "add" && !had {
				link.Version, link.Tags = link.Version+1, append(slices.Clone(link.Tags), tag)
			} else if verb == "remove" && had {
				link.Version, link.Tags = link.Version+1, slices.DeleteFunc(slices.Clone(link.Tags), func(t string) bool { return t == tag })
			}
			edits, want = append(edits, fmt.Sprintf(`{"code":%q,"patch":{"%s_tags":[%q]}}`, link.Code, verb, tag)), append(want, *link)
		}
		for i, got := range sendEdits(h.Caller, edits...) {
			if got.Link == nil || got.Link.Version != want[i].Version || !slices.Equal(got.Link.Tags, want[i].Tags) {
				rt.Fatalf("item %d of %v gave %+v, want %+v", i, edits, got.Link, want[i])
			}
		}
	})
}

func TestNoEditOvertakesOneThatMustBeSentAgain(t *testing.T) {
	h := newHarness(t)
	h.Create(to(`"custom_alias":"a"`))
	h.Create(to(`"custom_alias":"b"`))
	h.store.failedTitle.Store(new("first"))
	results := sendEdits(h.Caller, `{"code":"a","patch":{"title":"first"}}`, `{"code":"a","patch":{"title":"second"}}`, `{"code":"b","patch":{"title":"other"}}`)
	if got := []int{results[0].Status, results[1].Status, results[2].Status}; !slices.Equal(got, []int{503, 503, 200}) {
		t.Errorf("the statuses are %v", got)
	}
	h.Do(http.MethodGet, urlsPath+"/a", "").Want(http.StatusOK, `"version":1`)
}
