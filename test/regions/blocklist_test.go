package regions

import (
	"net/http"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testregions"
	"hopring/internal/wire"
)

func aBlockIsWorldwide(w *world) {
	code := w.api[us].Create(`{"long_url":"https://lure.example/"}`).Code
	everywhere := func(want int) {
		for _, region := range testregions.All {
			testenv.Eventually(w.t, patience, testregions.Name(region)+" to answer "+http.StatusText(want), func() bool {
				status, _ := w.answer(region, code)
				return status == want
			})
		}
	}
	everywhere(http.StatusFound)
	w.api[ap].Do("POST", wire.BlocklistPath, `{"hosts":["lure.example"]}`).Want(200)
	everywhere(http.StatusGone)
	w.api[eu].Do("DELETE", wire.BlocklistPath+"?host=lure.example", "").Want(200)
	everywhere(http.StatusFound)
}
