package api

import (
	"testing"

	"hopring/internal/feature"
	"hopring/internal/testkit/apitest"
	"hopring/internal/wire"
)

// newTeamHarness has this release's features, a ring that the test controls, and keys of ann and bob.
func newTeamHarness(t *testing.T, setups ...func(*Server)) (h *harness, ring *testRing, ann, bob apitest.Caller) {
	ring = new(testRing)
	ring.lacking.Store(new([]string))
	h = newHarness(t, append(setups, func(s *Server) {
		s.gate.Ring, s.cfg.Features = ring, feature.Known
		s.MountTransfer()
	})...)
	return h, ring, h.As(h.NewKey(`{"owner":"ann","name":"laptop"}`).Key), h.As(h.NewKey(`{"owner":"bob"}`).Key)
}

func TestAnAdminGivesALinkToAnotherOwner(t *testing.T) {
	h, ring, ann, bob := newTeamHarness(t)
	path := wire.LinkPath(ann.Create(to(`"custom_alias":"sale","tags":["t"]`)).Code)
	ann.Do("PATCH", path, `{"owner":"bob"}`).Want(403, "only an admin")
	h.Do("PATCH", path, `{"owner":null}`).Want(400, "owner")

	ring.lacking.Store(&[]string{"edge-2"})
	h.Do("PATCH", path, `{"owner":"bob"}`).Want(409, "transfers is held back by edge-2")
	ring.lacking.Store(new([]string))
	h.Do("PATCH", path, `{"owner":"bob"}`).Want(200, `"owner":"bob"`)
	h.wantInUse()

	for _, query := range []string{"", "?tag=t", "?prefix=sa"} {
		ann.Do("GET", urlsPath+query, "").Want(200, `"urls":[]`)
		bob.Do("GET", urlsPath+query, "").Want(200, `"code":"sale"`)
	}
	ann.Do("PATCH", path, `{}`).Want(404)
	ann.Do("DELETE", path, "").Want(404)
	bob.Do("PATCH", path, `{"title":"mine"}`).Want(200)

	// The hash strategy must not hand ann a link that is no longer hers.
	hashed := ann.Create(to(`"strategy":"hash"`))
	h.Do("PATCH", wire.LinkPath(hashed.Code), `{"owner":"bob"}`).Want(200)
	if again := ann.Create(to(`"strategy":"hash"`)); again.Code == hashed.Code || again.Owner != "ann" {
		t.Errorf("got %+v", again)
	}

	h.Do("PATCH", "/api/v1/domains/default", `{"owners":["bob"]}`).Want(200)
	h.Do("PATCH", path, `{"owner":"ann"}`).Want(409, "may not use the default domain")
	h.Do("PATCH", path, `{"owner":"admin"}`).Want(200)
}
