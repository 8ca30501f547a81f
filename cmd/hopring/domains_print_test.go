package main

import (
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"hopring/internal/wire"
)

func TestACertificateIsShown(t *testing.T) {
	at := time.Date(2040, 1, 31, 12, 0, 0, 0, time.UTC)
	d := wire.Domain{Name: "a.example", Certificate: &wire.Certificate{State: wire.CertificateFailing, ExpiresAt: at, NextOrderAt: at, Error: "no\x1b[2J answer"}}
	var out strings.Builder
	cmd := new(cobra.Command)
	cmd.SetOut(&out)
	if err := printDomainTable(cmd, []wire.Domain{d}); err != nil || !strings.Contains(out.String(), "CERTIFICATE\n") {
		t.Errorf("got %v and:\n%s", err, &out)
	}
	if err := printDomain(cmd, false, d); err != nil {
		t.Fatal(err)
	}
	for want, times := range map[string]int{"failing, ends 2040-01-31": 2, "2040-01-31T12:00:00Z": 1, "no\ufffd[2J answer": 1} {
		if strings.Count(out.String(), want) != times {
			t.Errorf("want %q %d times in:\n%s", want, times, &out)
		}
	}
}
