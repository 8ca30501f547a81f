package upgrade

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"hopring/internal/testkit/apitest"
	"hopring/internal/testkit/testnode"
)

// requests has every operation and parameter of the released API, and the node's other paths.
// KEY and SECRET stand for what an earlier answer gave.
var requests = []string{
	`POST /api/v1/urls {"long_url":"https://example.com/a","custom_alias":"a","expires_at":"2999-01-01T00:00:00Z","redirect_status":308,"title":"t","tags":["t"],"forward_query":true}`,
	`POST /api/v1/urls {"long_url":"https://example.com/b","strategy":"hash"}`,
	`POST /api/v1/urls {"long_url":"https://example.com/b","custom_alias":"a"}`,
	`POST /api/v1/urls {"long_url":"example.com"}`,
	`POST /api/v1/urls {"long_url":"https://example.com/","tags":[1]}`,
	`POST /api/v1/urls {"long_url":"https://example.com/","unheard_of":1}`,
	`POST /api/v1/batch {"urls":[{"long_url":"https://example.com/c","custom_alias":"c"},{"long_url":""}]}`,
	`GET /a?x=1`, `HEAD /a`, `GET /c`, `GET /unknown`,
	`GET /api/v1/urls?limit=2&cursor=&owner=admin&tag=t&prefix=a`,
	`GET /api/v1/urls/a`,
	`PATCH /api/v1/urls/a {"long_url":"https://example.com/d","expires_at":null,"disabled":true,"redirect_status":301,"title":"u","tags":["u"],"forward_query":false}`,
	`GET /a`,
	`GET /api/v1/urls/a/qr?format=svg&size=64`,
	`GET /api/v1/urls/a/stats?from=2026-01-01&to=2026-01-02&interval=hour`,
	`GET /api/v1/stats/top?from=2026-01-01&to=2026-01-02&limit=5`,
	`DELETE /api/v1/urls/c`, `GET /api/v1/urls/c`,
	`GET /api/v1/me`,
	`POST /api/v1/keys {"name":"n","role":"user","owner":"ann"}`,
	`GET /api/v1/keys`,
	`DELETE /api/v1/keys/KEY`,
	`GET /api/v1/export?format=csv`, `GET /api/v1/export?format=jsonl&secrets=true`,
	`POST /api/v1/import/installation {"dry_run":false,"secret":"SECRET","blocks":[5],"api_keys":[]}`,
	`POST /api/v1/import {"dry_run":false,"secret":"SECRET","links":[{"code":"e","long_url":"https://example.com/e","owner":"ann","title":"t","tags":["t"],` +
		`"created_at":"2020-01-01T00:00:00Z","expires_at":"2999-01-01T00:00:00Z","disabled":true,"deleted":false,"redirect_status":307,` +
		`"forward_query":true,"imported_clicks":3,"generated":true,"requires":[],"version":4},{"code":"a","long_url":"https://example.com/"}]}`,
	`GET /api/v1/ring?owners=true`, `GET /api/v1/ring/owner/a`,
	`POST /api/v1/ring/plan?owners=true {"add":["n2"],"remove":[],"weights":{"n2":2}}`,
	`PUT /api/v1/ring/members/n1/weight {"weight":2}`, `PUT /api/v1/ring/members/n1/weight {"weight":0}`,
	`DELETE /api/v1/ring/members/n1`, `DELETE /api/v1/ring/members/n9`,
	`GET /api/v1/openapi.json`,
	`GET /`, `GET /healthz`, `GET /readyz`, `GET /robots.txt`, `GET /favicon.ico`, `GET /console`, `GET /console/`,
	`POST /api/v1/ring/members/n1/drain?force=false`, `POST /api/v1/ring/members/n1/drain?force=true`,
}

var secretMember = regexp.MustCompile(`"secret":"([^"]+)"`)

func play(t *testing.T, v version) (answers []answer) {
	n, key, secret := v.serve(t, "--name", "n1"), "", ""
	for _, request := range requests {
		words := append(strings.SplitN(strings.NewReplacer("KEY", key, "SECRET", secret).Replace(request), " ", 3), "")
		a := ask(t, n.URL, testnode.AdminKey, words[0], words[1], words[2])
		if found := secretMember.FindStringSubmatch(a.body); found != nil {
			secret = found[1]
		} else if strings.HasPrefix(request, "POST /api/v1/keys") {
			key = a.member("id")
		}
		answers = append(answers, a)
	}
	return answers
}

func TestRoutesStay(t *testing.T) {
	was, now := play(t, released(t)), play(t, current(t))
	for i, request := range requests {
		was, now := was[i], now[i]
		if now.status != was.status || now.member("field") != was.member("field") {
			t.Errorf("%s gave %d %.200s, and gives %d %.200s", request, was.status, was.body, now.status, now.body)
			continue
		}
		for _, name := range []string{"Content-Type", "Etag", "Location", "Cache-Control", "Retry-After"} {
			before, after := was.header.Get(name), now.header.Get(name)
			// A page's ETag must change with the page, or browsers would keep the old one.
			newPage := name == "Etag" && request == "GET /console/" && now.body != was.body
			// A new link's Location has a code of its own.
			if before != "" && (after == "" || (after != before) != newPage && was.status != 201) {
				t.Errorf("%s gave %s: %s, and gives %q", request, name, before, after)
			}
		}
		if !strings.HasSuffix(request, "openapi.json") {
			for _, loss := range losses("", was.json(), now.json(), sameType) {
				t.Errorf("%s: %s", request, loss)
			}
			continue
		}

		spec, err := apitest.ParseSpec([]byte(was.body))
		check(t, err)
		for operation, parameters := range spec.Operations() {
			pattern := regexp.MustCompile("^" + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(operation, `\w+`) + `([? ]|$)`)
			if !slices.ContainsFunc(requests, func(request string) bool {
				return pattern.MatchString(request) && !slices.ContainsFunc(parameters, func(name string) bool { return !strings.Contains(request, name+"=") })
			}) {
				t.Errorf("no request has %s with %q", operation, parameters)
			}
		}
	}
}
