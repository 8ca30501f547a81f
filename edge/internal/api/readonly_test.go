package api

import (
	"regexp"
	"testing"
)

func TestAReadOnlyNodeRefusesEveryWrite(t *testing.T) {
	h := newHarness(t, func(s *Server) {
		s.cfg.ReadOnly = true
		s.MountTransfer()
	})
	writes := 0
	for _, rt := range h.server.routes {
		if rt.writes() {
			h.Do(rt.method, regexp.MustCompile(`\{\w+\}`).ReplaceAllString(rt.path, "x"), "").Want(503, "--read-only")
			writes++
		}
	}
	h.Do("GET", urlsPath, "").Want(200)
	h.Do("GET", mePath, "").Want(200, `"read_only":true`)
	h.As("").Do("POST", urlsPath, to("")).Want(401)
	if writes < 10 || h.rows() > 0 {
		t.Errorf("%d writes were tried, and left %d links", writes, h.rows())
	}
}
