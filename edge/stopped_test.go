package edge

import (
	"cmp"
	"net/http"
	"strings"
	"testing"

	"hopring/edge/internal/core/domains"
	"hopring/edge/internal/core/stops"
	"hopring/store"
)

func (n *Node) mustStop(t testing.TB, table stops.Table, entries ...stops.Entry) {
	t.Helper()
	if _, err := n.core.ChangeStops(t.Context(), stops.Change{Table: table, Add: entries}); err != nil {
		t.Fatal(err)
	}
}

func flagged(destination string, threats stops.Threats) stops.Entry {
	return stops.Verdict{Destination: stops.DigestOf([]byte(destination)), Threats: threats}.Entry()
}

func TestAStoppedLinkSaysSoOnEveryDomain(t *testing.T) {
	t.Parallel()
	n := startNode(t, Config{})
	n.setDomain(t, domains.Domain{Namespace: "a.example", GoneURL: example + "/gone"}, "410.html", "mine")
	n.mustStop(t, stops.Hosts, stops.Entry{Name: "lure.example"})
	n.mustStop(t, stops.Verdicts, flagged(example+"/phish", stops.SocialEngineering), flagged(example+"/both", stops.SocialEngineering|stops.Malware),
		flagged(example+"/ads", stops.UnwantedSoftware), flagged(example+"/ours", stops.Malware))
	n.mustStop(t, stops.Overrules, stops.Entry{Name: example + "/ours"})
	for _, namespace := range []string{"", "a.example"} {
		key, host := store.Key{Namespace: namespace}, cmp.Or(namespace, "unknown.example")
		n.mustCreate(t, "lure", store.Link{Key: key, LongURL: "https://www.lure.example/"})
		if got := n.wantAt(t, host, "/lure", http.StatusGone, "has been blocked"); strings.Contains(got.body, "Google") {
			t.Error("Google is credited for the blocklist")
		}
		for code, about := range map[string]string{"phish": "antiphishing.org", "both": "security/malware", "ads": "unwanted-software-policy"} {
			n.mustCreate(t, code, on(namespace, "/"+code))
			if got := n.wantAt(t, host, "/"+code, http.StatusGone, about); !strings.Contains(got.body, ">Advisory provided by Google</a>") {
				t.Errorf("no credit in %s", got.body)
			}
		}
		n.mustCreate(t, "ours", on(namespace, "/ours"))
		n.wantAt(t, host, "/ours", http.StatusFound, example+"/ours")

		rule := func(value, to string) store.Rule {
			return store.Rule{If: store.Conditions{Query: map[string]string{"to": value}}, LongURL: to}
		}
		n.mustCreate(t, "rules", store.Link{Key: key, LongURL: example, Choices: store.Choices{
			Rules: []store.Rule{rule("lure", "https://lure.example/"), rule("phish", example+"/phish")},
		}})
		n.wantAt(t, host, "/rules", http.StatusFound, example)
		n.wantAt(t, host, "/rules?to=lure", http.StatusGone, "has been blocked")
		n.wantAt(t, host, "/rules?to=phish", http.StatusGone, "deceptive")
	}
}

func TestARedirectPastTheStopsAllocatesNothing(t *testing.T) {
	n := startNode(t, Config{})
	n.mustStop(t, stops.Hosts, stops.Entry{Name: "lure.example"})
	n.mustStop(t, stops.Verdicts, flagged(example+"/phish", stops.Malware))
	n.mustCreate(t, "open", store.Link{LongURL: "https://a-name-that-is-longer-than-32-bytes.of.example.com/" + strings.Repeat("x", 500)})
	ctx := browserRequest("/open")
	allocations := testing.AllocsPerRun(2000, func() {
		ctx.Response.Reset()
		n.handle(ctx)
		ctx.Response.Reset()
		n.try(ctx)
	})
	if allocations != 0 || ctx.Response.StatusCode() != http.StatusFound {
		t.Errorf("%v allocations for a %d", allocations, ctx.Response.StatusCode())
	}
}
