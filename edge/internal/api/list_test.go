package api

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"hopring/internal/wire"
)

func TestSeveralTagsListTheLinksThatHaveThemAll(t *testing.T) {
	h := newHarness(t)
	var bodies []string
	for i := range 600 {
		bodies = append(bodies, to(fmt.Sprintf(`"tags":["two%d","three%d","far%d"]`, i%2, i%3, i%294)))
	}
	h.Do(http.MethodPost, "/api/v1/batch", `{"urls":[`+strings.Join(bodies, ",")+"]}").Want(http.StatusOK)
	for query, want := range map[string]int{
		"tag=two0&tag=three0&limit=7": 100, "tag=three0&tag=&tag=two0&limit=1000": 100,
		"tag=two0&tag=two1&limit=7": 0, "tag=two0&tag=two0&limit=7": 300, "tag=two0&tag=three0&tag=far6&limit=1": 3,
	} {
		seen, listed := map[string]bool{}, 0
		for page := (wire.LinkPage{}); listed == 0 || page.NextCursor != ""; {
			h.Do(http.MethodGet, urlsPath+"?"+query+"&cursor="+page.NextCursor, "").Want(http.StatusOK).Into(&page)
			for _, link := range page.URLs {
				seen[link.Code] = true
			}
			if listed += len(page.URLs); strings.HasSuffix(query, "=7") && len(page.URLs) > 7 || len(page.URLs) == 0 {
				break
			}
		}
		if len(seen) != want || listed != want {
			t.Errorf("%s lists %d links, %d of them distinct; want %d", query, listed, len(seen), want)
		}
	}
	h.Do(http.MethodGet, urlsPath+"?owner=a&owner=b", "").Want(http.StatusBadRequest, "owner: given twice")
}
