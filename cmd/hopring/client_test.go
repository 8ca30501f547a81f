package main

import (
	"os"
	"path/filepath"
	"testing"

	"hopring/internal/wire"
)

func TestLocalAdminKeyGoesOnlyToLoopback(t *testing.T) {
	f := clientFlags{dataDir: t.TempDir()}
	if err := os.WriteFile(filepath.Join(f.dataDir, wire.AdminKeyFile), []byte("local\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for server, want := range map[string]string{defaultServer: "local", "http://localhost:9": "local", "https://go.example.com": ""} {
		if got, err := f.apiKey(server); got != want || err != nil {
			t.Errorf("%s would get %q (%v)", server, got, err)
		}
	}
}
