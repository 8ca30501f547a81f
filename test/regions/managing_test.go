package regions

import (
	"fmt"
	"net/http"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testregions"
	"hopring/internal/wire"
)

// Each step is in another region than the one before.
func linksAreManagedFromAnywhere(w *world) {
	key := w.api[eu].NewKey(`{"owner":"cara"}`)
	code := w.api[us].As(key.Key).Create(fmt.Sprintf(`{"long_url":%q,"tags":["carnival"]}`, destination("parade"))).Code
	w.api[ap].As(key.Key).Do("GET", "/api/v1/urls?q=PARADE", "").Want(200, code)
	w.api[eu].As(key.Key).Do("GET", wire.SuggestionsPath+"?q=car", "").Want(200, "carnival")
	w.click(ap, code, 3)
	w.counts(us, code, 3)

	w.cli(eu, "links edit --tag carnival --yes --url "+destination("picnic"))
	w.api[us].Do("GET", "/api/v1/urls?q=picnic", "").Want(200, code)
	w.api[ap].Do("GET", "/api/v1/urls?q=parade", "").Want(200, `"urls":[]`)
	w.api[us].As(key.Key).Do("GET", wire.LinkPath(code)+"/history", "").Want(200, destination("parade"), key.ID)
	w.api[ap].As(key.Key).Do("POST", wire.LinkPath(code)+"/revert", `{"version":1}`).Want(200, destination("parade"))
	w.api[eu].Do("GET", "/api/v1/stats?tag=carnival", "").Want(200, `"links":1,`, `"clicks":3,"bot_clicks"`)

	w.cli(eu, "owners erase cara --yes")
	w.api[us].Do("GET", "/api/v1/audit", "").Want(200, "owner.erase")
	for _, region := range testregions.All {
		if status, location := w.answer(region, code); status != http.StatusGone {
			w.t.Errorf("%s answers %d %s for an erased link", testregions.Name(region), status, location)
		}
		testenv.Eventually(w.t, patience, "the history to leave "+testregions.Name(region), func() bool {
			return len(w.local[region]("SELECT key FROM "+w.keyspace+".archive WHERE name = ?", "history/"+code)) == 0
		})
	}
}
