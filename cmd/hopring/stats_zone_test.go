package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hopring/internal/wire"
)

func TestLocalZone(t *testing.T) {
	link := filepath.Join(t.TempDir(), "localtime")
	if err := os.Symlink("../usr/share/zoneinfo/Asia/Tokyo", link); err != nil {
		t.Fatal(err)
	}
	for tz, want := range map[string]string{
		"Europe/Berlin": "Europe/Berlin", ":/usr/share/zoneinfo/Europe/Oslo": "Europe/Oslo", ":" + link: "Asia/Tokyo",
		"": "", "Etc/UTC": "", "CET-1CEST,M3.5.0,M10.5.0/3": "",
	} {
		if t.Setenv("TZ", tz); localZone() != want {
			t.Errorf("TZ=%s gives %q, want %q", tz, localZone(), want)
		}
	}
}

func TestWhichZoneStatsAskFor(t *testing.T) {
	t.Setenv("TZ", "Asia/Tokyo")
	var asked []string
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked = append(asked, r.URL.Query().Get("tz")); r.URL.Query().Has("tz") {
			w.WriteHeader(http.StatusBadRequest)
			_ = writeJSON(w, wire.Invalidf("tz", "unknown parameter"))
			return
		}
		_ = writeJSON(w, map[string]any{})
	}))
	defer node.Close()
	for args, want := range map[string][]string{
		"stats promo": {""}, "stats --json": {""}, "stats --tag a": {"Asia/Tokyo", ""}, "stats promo --tz Europe/Oslo": {"Europe/Oslo"},
	} {
		asked = nil
		cmd := newRootCommand()
		cmd.SetOut(new(strings.Builder))
		cmd.SetErr(new(strings.Builder))
		cmd.SetArgs(append(strings.Fields(args), "--server", node.URL, "--key", "k"))
		err := cmd.ExecuteContext(t.Context())
		if !slices.Equal(asked, want) || (err != nil) != strings.Contains(args, "--tz") || err != nil && !strings.Contains(err.Error(), "only in UTC") {
			t.Errorf("%s asked for %q, want %q; error %v", args, asked, want, err)
		}
	}
}
