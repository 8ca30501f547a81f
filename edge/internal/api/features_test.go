package api

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"hopring/internal/feature"
	"hopring/internal/wire"
	"hopring/store"
)

type testRing struct {
	joining atomic.Bool
	lacking atomic.Pointer[[]string]
}

func (r *testRing) Joined() bool            { return !r.joining.Load() }
func (r *testRing) Lacking(string) []string { return *r.lacking.Load() }

// In this harness some released fields stand for features.
func newFeatureHarness(t *testing.T, lacking ...string) (*harness, *testRing) {
	ring := new(testRing)
	ring.lacking.Store(&lacking)
	return newHarness(t, func(s *Server) {
		s.gate.Ring, s.cfg.Features = ring, feature.Catalog{
			{Name: "titles", UsedBy: func(l store.Link) bool { return l.Title != "" }},
			{Name: "tags", Final: true, UsedBy: func(l store.Link) bool { return l.Tags != nil }},
			{Name: "both", UsedBy: func(l store.Link) bool { return l.Disabled && l.ForwardQuery }},
		}
		s.MountTransfer()
	}), ring
}

func (h *harness) wantInUse(want ...store.Feature) {
	h.T.Helper()
	if got := must(h.store.FeaturesInUse(h.T.Context())); !slices.Equal(got, want) {
		h.T.Errorf("in use: %v, want %v", got, want)
	}
}

func TestEveryWayToStoreALinkIsHeldBack(t *testing.T) {
	h, ring := newFeatureHarness(t, "edge-2", "edge-3")
	const titled, cause = `"title":"t"`, "the feature titles is held back by edge-2, edge-3"
	path := wire.LinkPath(h.Create(to("")).Code)
	h.Do("POST", urlsPath, to(titled)).Want(409, cause)
	h.Do("POST", "/api/v1/batch", `{"urls":[`+to(titled)+`]}`).Want(200, `"status":409`, cause)
	h.Do("PATCH", path, `{`+titled+`}`).Want(409, cause)
	h.wantImport(h.Caller, to(titled), "409 dead for good")
	if h.wantInUse(); h.rows() != 1 {
		t.Errorf("%d links are stored", h.rows())
	}

	ring.lacking.Store(new([]string))
	ring.joining.Store(true)
	// Any restart leads here, and clients give up at a 409.
	const joining = "until this node has joined"
	h.Do("POST", urlsPath, to(titled)).Want(503, joining)
	h.Do("POST", "/api/v1/batch", `{"urls":[`+to(titled)+`]}`).Want(200, `"status":503`, joining)
	h.Do("PATCH", path, `{`+titled+`}`).Want(503, joining)
	h.wantImport(h.Caller, to(titled), "503 try again")
	ring.joining.Store(false)
	h.Do("POST", importPath, `{"dry_run":true,"links":[`+to(titled)+`]}`).Want(200, `"status":201`)
	h.wantInUse()
	h.Do("PATCH", path, `{`+titled+`}`).Want(200)
	h.wantInUse(store.Feature{Name: "titles"})

	// After a rollback nothing more may use it, but what does can be changed.
	ring.lacking.Store(&[]string{"edge-2"})
	h.Do("POST", urlsPath, to(titled)).Want(409, "edge-2")
	h.Do("PATCH", path, `{"disabled":true}`).Want(200, titled)
	h.Do("PATCH", path, `{"title":null}`).Want(200)
}

func TestOnlyAnAdminCanRuleOutARollback(t *testing.T) {
	h, _ := newFeatureHarness(t)
	user := h.As(h.NewKey(`{}`).Key)
	user.Do("POST", urlsPath, to(`"tags":["a"]`)).Want(403, "an admin must be the first")
	h.wantInUse()
	// As another node would.
	if err := h.store.UseFeature(t.Context(), store.Feature{Name: "tags", Final: true}); err != nil {
		t.Fatal(err)
	}
	user.Create(to(`"tags":["a"]`))
}

func TestARefusedWriteIsNoFirstUse(t *testing.T) {
	h, _ := newFeatureHarness(t)
	const tagged = `"tags":["a"]`
	h.Create(to(`"custom_alias":"taken"`))
	h.Do("POST", urlsPath, to(`"custom_alias":"taken",`+tagged)).Want(409, "is taken")
	h.wantImport(h.Caller, to(`"code":"taken",`+tagged), "200")
	h.Do("PATCH", wire.LinkPath("taken"), `{`+tagged+`}`, "If-Match", `"7"`).Want(412)
	h.Do("DELETE", wire.LinkPath("taken"), "").Want(204)
	h.Do("PATCH", wire.LinkPath("taken"), `{`+tagged+`}`).Want(404)
	h.wantInUse()
	h.Create(to(`"custom_alias":"free",` + tagged))
	h.wantInUse(store.Feature{Name: "tags", Final: true})
}

func TestAnEditIsJudgedByTheLinkThatItLeaves(t *testing.T) {
	h, _ := newFeatureHarness(t, "edge-2")
	path := wire.LinkPath(h.Create(to(`"forward_query":true`)).Code)
	h.Do("PATCH", path, `{"disabled":true}`).Want(409, "both is held back")
}

// joinsMeanwhile has an earlier release join while a feature is being recorded.
type joinsMeanwhile struct {
	store.Features
	ring *testRing
}

func (s joinsMeanwhile) UseFeature(ctx context.Context, f store.Feature) error {
	s.ring.lacking.Store(&[]string{"latecomer"})
	return s.Features.UseFeature(ctx, f)
}

func TestAMemberThatJoinsBeforeTheLockHoldsTheFeatureBack(t *testing.T) {
	h, ring := newFeatureHarness(t)
	h.server.gate.Store = joinsMeanwhile{h.store, ring}
	h.Do("POST", urlsPath, to(`"tags":["a"]`)).Want(409, "latecomer")
}

func TestAnExportHasTheLowestFormatThatHoldsIt(t *testing.T) {
	h, _ := newFeatureHarness(t)
	h.Create(to(""))
	h.Do("GET", exportPath, "").Want(200, `{"hopring_export":1}`)
	h.Create(to(`"title":"t"`))
	const featured = `{"hopring_export":2,"features":["titles"]`
	h.Do("GET", exportPath+"?secrets=true", "").Want(200, featured)

	// A later release has been here.
	if err := h.store.UseFeature(t.Context(), store.Feature{Name: "walls"}); err != nil {
		t.Fatal(err)
	}
	h.Do("GET", exportPath, "").Want(200, featured+"}")
	h.Do("GET", exportPath+"?secrets=true", "").Want(409, "uses walls")
}

func TestAnExportThatAFeatureOvertakesBreaksOff(t *testing.T) {
	h, _ := newFeatureHarness(t)
	// The link is there and the feature is not, as for an export whose first line came before both.
	must(h.server.cfg.Core.Generate(t.Context(), store.Link{LongURL: "https://example.com/", Title: "t"}))
	request := must(http.NewRequest("GET", h.URL+exportPath, nil))
	request.Header.Set("Authorization", "Bearer "+h.Key)
	response, err := h.Transport.RoundTrip(request)
	var body []byte
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(response.Body)
	}
	if err == nil || strings.Contains(string(body), `"title"`) {
		t.Errorf("got %v after %s", err, body)
	}
}
