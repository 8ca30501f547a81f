package main

import (
	"strings"
	"testing"
)

func TestFormat(t *testing.T) {
	for pattern, want := range map[string]string{
		`Buck\/`:                 "Buck/",
		`[wW]get`:                "Wget\nwget",
		`(^| )PTST\/`:            " PTST/\n^PTST/",
		`Ahrefs(Bot|SiteAudit)$`: "AhrefsBot$\nAhrefsSiteAudit$",
		`v[1-3]\.\b`:             "v1.\nv2.\nv3.",
	} {
		if got := format("A list", []string{pattern, pattern}); got != "# A list\n#\n"+want+"\n" {
			t.Errorf("%s: got %q", pattern, got)
		}
	}
	for _, pattern := range []string{`(?<!cam)scan`, `one.*two`, `one|two+`, `bot[^-]`, `v\d\d`, `\(\)`, `okhttp`} {
		if got := format("A list", []string{pattern}); !strings.HasSuffix(got, "#\n# Left out: "+pattern+"\n") {
			t.Errorf("%s: got %q", pattern, got)
		}
	}
}
