package api

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"hopring/internal/testkit/apitest"
	"hopring/internal/wire"
)

// listed follows a list to its end, two links at a time.
func listed(c apitest.Caller, query string) string {
	var codes []string
	for cursor := ""; ; {
		var page wire.LinkPage
		c.Do("GET", urlsPath+"?limit=2&"+query+"&cursor="+url.QueryEscape(cursor), "").Want(200).Into(&page)
		for _, link := range page.URLs {
			codes = append(codes, link.Code)
		}
		if cursor = page.NextCursor; cursor == "" {
			return strings.Join(codes, " ")
		}
	}
}

func TestList(t *testing.T) {
	h := newHarness(t)
	ann, bob := h.As(h.NewKey(`{"owner":"ann"}`).Key), h.As(h.NewKey(`{"owner":"bob"}`).Key)
	for i, alias := range []string{"d/b", "d/c", "é1", "x", "d/a"} {
		h.skip.Add(int64(time.Second))
		[]apitest.Caller{ann, bob}[i%2].Create(to(`"custom_alias":"` + alias + `","tags":["` + alias[:len(alias)-1] + `t"]`))
	}
	for _, c := range []struct {
		who         apitest.Caller
		query, want string
	}{
		{h.Caller, "", "d/a x é1 d/c d/b"}, {h.Caller, "owner=bob", "x d/c"}, {h.Caller, "owner=nobody", ""},
		{h.Caller, "tag=d/t", "d/a d/c d/b"}, {h.Caller, "prefix=d/", "d/a d/b d/c"},
		{ann, "", "d/a é1 d/b"}, {ann, "owner=ann&tag=d/t", "d/a d/b"}, {ann, "prefix=e%CC%81", "é1"}, {ann, "tag=e%CC%81t", "é1"},
		{bob, "prefix=d", "d/c"}, {bob, "tag=%C3%A9t", ""},
	} {
		if got := listed(c.who, c.query); got != c.want {
			t.Errorf("?%s: got %q, want %q", c.query, got, c.want)
		}
	}
	for _, query := range []string{"limit=0", "limit=1001", "limit=x", "cursor=junk", "tag=%ff", "prefix=%ff", "owner=%00", "page=2"} {
		name, _, _ := strings.Cut(query, "=")
		h.Do("GET", urlsPath+"?"+query, "").Want(400, `"field":"`+name+`"`)
	}
	var page wire.LinkPage
	ann.Do("GET", urlsPath+"?limit=1", "").Into(&page)
	bob.Do("GET", urlsPath+"?cursor="+url.QueryEscape(page.NextCursor), "").Want(400, "cursor")
	bob.Do("GET", urlsPath+"?owner=ann", "").Want(403)
}
