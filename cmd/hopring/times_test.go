package main

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestEveryDurationFlagTakesDaysAndWeeks(t *testing.T) {
	found := 0
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			want := map[string]string{"duration": "204h0m0s", "days": "8"}[flag.Value.Type()]
			if want == "" {
				return
			}
			found++
			text := map[string]string{"duration": "1w1.5d", "days": "1w1d"}[flag.Value.Type()]
			if err := flag.Value.Set(text); err != nil || flag.Value.String() != want || flag.Value.Set("soon") == nil {
				t.Errorf("%s --%s %s gives %s, %v", cmd.CommandPath(), flag.Name, text, flag.Value, err)
			}
		})
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	if visit(newRootCommand()); found < 10 {
		t.Errorf("only %d flags take a duration", found)
	}
}

func TestMoments(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			moment
			text, want string
		}{
			{expiry, "2027-01-31", "2027-01-31T23:59:59Z"}, {expiry, "30d", "2000-01-31T00:00:00Z"},
			{expiry, "2027-01-31T12:00:00+03:00", "2027-01-31T09:00:00Z"}, {rangeStart, "1d12h", "1999-12-30T12:00:00Z"},
			{rangeStart, "2027-01-31", "2027-01-31T00:00:00Z"}, {rangeEnd, "2027-01-31", "2027-02-01T00:00:00Z"},
			{expiry, "2027-02-30", ""}, {expiry, "2027-01-31T12:00:00", ""}, {expiry, "30", ""}, {expiry, "9999999d", ""}, {expiry, "", ""},
		} {
			text, err := c.parse(c.text)
			if at, _ := time.Parse(time.RFC3339, text); (err != nil) != (c.want == "") || err == nil && at.UTC().Format(time.RFC3339) != c.want {
				t.Errorf("%q gives %q, %v; want %q", c.text, text, err, c.want)
			}
		}
	})
}

func FuzzDurationsAreASupersetOfGos(f *testing.F) {
	for _, seed := range []string{"1h30m", "-2.5d", "1w", ".d", "1.2.3d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parseDuration(text)
		if want, refused := time.ParseDuration(text); refused == nil && (err != nil || got != want) {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	})
}
