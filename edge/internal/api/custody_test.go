package api

import (
	"testing"

	"hopring/internal/feature"
	"hopring/internal/testkit/apitest"
	"hopring/internal/wire"
	"hopring/store"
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

func TestAnOwnerCannotUndoATakedown(t *testing.T) {
	h, _, ann, bob := newTeamHarness(t)
	ann.Create(to(`"custom_alias":"sale"`))
	const locked, unlocked = `"locked":true`, `"locked":false`
	ann.Do("PATCH", salePath, `{"locked":true}`).Want(403, "only an admin")
	ann.Do("PATCH", salePath, `{"disabled":true}`).Want(200, unlocked)
	h.Do("PATCH", wire.LinkPath(h.Create(to("")).Code), `{"disabled":true}`).Want(200, unlocked)
	h.Do("PATCH", salePath, `{"title":"looked at"}`).Want(200, unlocked)
	h.wantInUse()

	h.Do("PATCH", salePath, `{"disabled":true}`).Want(200, locked)
	const refusal = "an admin has locked this link"
	ann.Do("PATCH", salePath, `{"disabled":false}`).Want(403, refusal)
	ann.Do("POST", salePath+"/revert", `{"version":1}`).Want(403, refusal)
	ann.Do("DELETE", salePath, "").Want(403, refusal)
	ann.Do("POST", wire.BatchEditPath, `{"urls":[{"code":"sale","patch":{"disabled":false}}]}`).Want(200, refusal)
	bob.Do("PATCH", salePath, `{}`).Want(404)
	ann.Do("GET", salePath, "").Want(200, locked, `"version":4`)
	h.Do("GET", exportPath, "").Want(200, `{"hopring_export":1}`, locked)

	// An earlier release enables it.
	prev := must(h.store.Get(t.Context(), store.Key{Code: "sale"}))
	next := prev
	next.Disabled = false
	must(h.store.Update(t.Context(), prev, next))
	h.Do("GET", exportPath, "").Want(200, `{"hopring_export":1}`, `"end"`)
	must(h.store.Update(t.Context(), next, prev))

	for _, step := range [][2]string{
		{`{"disabled":false}`, unlocked},
		{`{"disabled":true,"locked":false}`, unlocked},
		{`{"disabled":false,"locked":true}`, locked},
		{`{"disabled":false}`, locked}, // that is no enabling
		{`{"locked":null}`, unlocked},
		{`{"locked":true}`, locked},
	} {
		h.Do("PATCH", salePath, step[0]).Want(200, step[1])
	}
	h.Do("GET", exportPath, "").Want(200, `"features":["locks"]`, locked)
	h.Do("DELETE", salePath, "").Want(204)
	ann.Do("DELETE", salePath, "").Want(204)

	h.wantImport(ann, to(`"code":"hers",`+locked), "201")
	ann.Do("GET", urlsPath+"/hers", "").Want(200, unlocked)
}

func TestAnAdminsPutLiftsATakedownOnlyIfItSaysSo(t *testing.T) {
	h, _, ann, _ := newTeamHarness(t)
	ann.Create(to(`"custom_alias":"sale"`))
	h.Do("PATCH", salePath, `{"disabled":true}`).Want(200, `"locked":true`)
	h.Do("PUT", salePath, to(`"title":"Deployed"`)).Want(200, "Deployed", `"disabled":true`, `"locked":true`)
	h.Do("PUT", salePath, to(`"disabled":false`)).Want(200, `"disabled":false`, `"locked":false`)

	ann.Do("PATCH", salePath, `{"disabled":true}`).Want(200)
	h.Do("PUT", salePath, to("")).Want(200, `"disabled":false`, `"locked":false`)
}

func TestATakedownDoesNotWaitForAnUpgrade(t *testing.T) {
	h, ring, ann, _ := newTeamHarness(t)
	ann.Create(to(`"custom_alias":"sale"`))
	ring.lacking.Store(&[]string{"edge-2"})
	h.Do("PATCH", salePath, `{"locked":true}`).Want(409, "locks is held back by edge-2")
	h.Do("PATCH", salePath, `{"locked":true,"disabled":true}`).Want(409, "locks is held back")
	h.wantImport(h.Caller, to(`"code":"down","locked":true,"disabled":true`), "409 dead for good")
	h.Do("PATCH", salePath, `{"disabled":true}`).Want(200, `"disabled":true`, `"locked":false`)
	h.wantInUse()
	ring.lacking.Store(new([]string))
	h.Do("POST", wire.BatchEditPath, `{"urls":[{"code":"sale","patch":{"disabled":true}}]}`).Want(200, `"locked":true`)
}
