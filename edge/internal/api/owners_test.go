package api

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"hopring/internal/wire"
	"hopring/store"
)

// erase takes an erasure's steps until one ends in a stage, and returns that one.
func (h *harness) erase(owner, cursor, until string) (step wire.OwnerStep) {
	h.T.Helper()
	for step.NextCursor = cursor; ; h.skip.Add(int64(2 * editLag)) {
		body := fmt.Sprintf(`{"confirm":%q,"cursor":%q}`, owner, step.NextCursor)
		step = wire.OwnerStep{}
		if h.Do(http.MethodPost, wire.OwnerPath(owner, "erase"), body).Want(http.StatusOK).Into(&step); step.Stage == until {
			return step
		} else if step.NextCursor == "" {
			h.T.Fatalf("the erasure ended before the stage %s", until)
		}
	}
}

func TestRequestsOnOwnersThatAreRefused(t *testing.T) {
	h := newHarness(t)
	user := h.As(h.NewKey(`{"owner":"ann"}`).Key)
	link := user.Create(to(""))
	erase, transfer := wire.OwnerPath("ann", "erase"), wire.OwnerPath("ann", "transfer")
	user.Do(http.MethodGet, wire.OwnersPath, "").Want(http.StatusForbidden)
	user.Do(http.MethodPost, erase, `{"confirm":"ann"}`).Want(http.StatusForbidden)
	user.Do(http.MethodPost, transfer, `{"to":"bob"}`).Want(http.StatusForbidden)
	h.Do(http.MethodGet, wire.OwnersPath+"?cursor=_w", "").Want(http.StatusBadRequest, "cursor")
	h.Do(http.MethodPost, erase, `{"confirm":"Ann"}`).Want(http.StatusBadRequest, "must repeat")
	h.Do(http.MethodPost, erase, `{"confirm":"ann","cursor":"e30.x"}`).Want(http.StatusBadRequest, "cursor")
	h.Do(http.MethodPost, wire.OwnerPath("admin", "erase"), `{"confirm":"admin"}`).Want(http.StatusConflict, "itself")
	h.Do(http.MethodPost, transfer, `{"to":"ann"}`).Want(http.StatusBadRequest, "to: ")
	h.Do(http.MethodPost, transfer, `{"to":""}`).Want(http.StatusBadRequest, "to: ")
	h.Do(http.MethodPost, transfer, `{"to":"bob","tag":" "}`).Want(http.StatusBadRequest, "tag: ")
	h.Do(http.MethodPost, transfer, `{"to":"bob","cursor":"x"}`).Want(http.StatusBadRequest, "cursor")

	h.Do(http.MethodPatch, wire.DomainPath("default"), `{"owners":["ann"]}`).Want(http.StatusOK)
	h.Do(http.MethodPost, transfer, `{"to":"bob"}`).Want(http.StatusOK, `"links":0`, link.ShortURL, "may not use")
	user.Do(http.MethodGet, wire.LinkPath(link.Code), "").Want(http.StatusOK, `"version":1`)
}

func TestOwnersWithSeveralPagesOfLinks(t *testing.T) {
	h := newHarness(t)
	const size = 2*stepLinks + 1
	h.As(h.NewKey(`{"owner":"ann"}`).Key).Do(http.MethodPost, "/api/v1/batch", `{"urls":[`+strings.Join(slices.Repeat([]string{to("")}, size), ",")+`]}`).Want(http.StatusOK)
	has := func(want string) {
		t.Helper()
		rows := map[string]int{}
		_ = h.store.ScanLinks(t.Context(), func(link store.Link) error {
			owner, _, _ := strings.Cut(link.Owner, "-")
			rows[fmt.Sprintf("%s v%d %s", owner, link.Version, link.LongURL)]++
			return nil
		})
		if len(rows) != 1 || rows[want] != size {
			t.Fatalf("the store has %v, want only %q", rows, want)
		}
	}
	for step := (wire.OwnerStep{}); ; {
		h.Do(http.MethodPost, wire.OwnerPath("ann", "transfer"), fmt.Sprintf(`{"to":"bob","cursor":%q}`, step.NextCursor)).Want(http.StatusOK).Into(&step)
		if step.NextCursor == "" {
			break
		}
	}
	has("bob v2 https://example.com/")
	for range 2 {
		h.erase("bob", "", "")
		has("erased v3 ")
	}
}

func TestAnErasureDoesNotEndOverALinkThatCameLate(t *testing.T) {
	h := newHarness(t)
	late := func() string {
		path := wire.LinkPath(h.Create(to("")).Code)
		h.Do(http.MethodPatch, path, `{"owner":"ann"}`).Want(http.StatusOK)
		return path
	}
	step := h.erase("ann", "", wire.StageWait)
	beforeScan := late()
	step = h.erase("ann", step.NextCursor, wire.StageLists)
	h.Do(http.MethodGet, beforeScan, "").Want(http.StatusNotFound)
	late()
	again := fmt.Sprintf(`{"confirm":"ann","cursor":%q}`, step.NextCursor)
	h.Do(http.MethodPost, wire.OwnerPath("ann", "erase"), again).Want(http.StatusConflict, "new links")
	h.skip.Add(int64(erasureLife + time.Hour))
	h.Do(http.MethodPost, wire.OwnerPath("ann", "erase"), again).Want(http.StatusBadRequest, "begin again")
}

func TestAnErasureEndsTheOwnersSessions(t *testing.T) {
	h := newSSOHarness(t)
	ann := h.signIn(nil)
	ann.Create(to(""))
	h.erase("ann@example.com", "", wire.StageLinks)
	ann.Do(http.MethodPost, urlsPath, to("")).Want(http.StatusUnauthorized)
}
