package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"hopring/internal/testkit/testenv"
)

var writeReference = flag.Bool("write-reference", false, "write docs/reference.md anew")

const referencePage = `# Flags and metrics

'make docs' generates this page from the code.

## Flags

These are the flags of 'hopring serve', with their defaults. Each has a variable, which the flag overrides: '--cache-size' is 'HOPRING_CACHE_SIZE'. Pass secrets as variables, to keep them out of the process list. Lists take commas.

%s
## Metrics

Each name starts with 'hopring_'. Names that end in '_total' are counters, and the rest are gauges unless marked. A feature that is off may have no metrics. The 'consumer_' ones come from 'hopring consume'.

%s`

func TestTheReferenceIsCurrent(t *testing.T) {
	metrics, err := metricsInSource(os.DirFS(testenv.Root()))
	if err != nil {
		t.Fatal(err)
	}
	want := fmt.Sprintf(strings.ReplaceAll(referencePage, "'", "`"), listFlags(newServeCommand().Flags()), listMetrics(metrics))
	path := filepath.Join(testenv.Root(), "docs", "reference.md")
	if *writeReference {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if diff := cmp.Diff(string(got), want); err != nil || diff != "" {
		t.Errorf("docs/reference.md is stale: run make docs (%v)\n%s", err, diff)
	}
}

// prose keeps a help text from being read as Markdown.
var prose = strings.NewReplacer("*", `\*`, "<", `\<`)

func listFlags(flags *pflag.FlagSet) string {
	var list strings.Builder
	flags.SortFlags = true
	flags.VisitAll(func(flag *pflag.Flag) {
		_, usage := pflag.UnquoteUsage(flag)
		fmt.Fprintf(&list, "- `--%s%s`: %s\n", flag.Name, defaultOf(flag), prose.Replace(usage))
	})
	return list.String()
}

// defaultOf leaves out a zero, which means none, or stands for a default that the usage explains.
func defaultOf(flag *pflag.Flag) string {
	value := strings.Trim(flag.DefValue, "[]")
	if slices.Contains([]string{"", "0", "0s", "false"}, value) {
		return ""
	}
	if d, err := time.ParseDuration(value); err == nil {
		switch {
		case d%oneDay == 0:
			value = fmt.Sprintf("%dd", d/oneDay)
		case d%time.Hour == 0:
			value = fmt.Sprintf("%dh", d/time.Hour)
		case d%time.Minute == 0:
			value = fmt.Sprintf("%dm", d/time.Minute)
		}
	}
	return "=" + value
}

func listMetrics(metrics []metric) string {
	var list strings.Builder
	for _, m := range metrics {
		name, kind := strings.TrimPrefix(m.Name, metricPrefix), ""
		if len(m.Labels) > 0 {
			name += "{" + strings.Join(m.Labels, ",") + "}"
		}
		if m.Kind != "" {
			kind = " (" + m.Kind + ")"
		}
		fmt.Fprintf(&list, "- `%s`%s: %s\n", name, kind, prose.Replace(m.Help))
	}
	return list.String()
}
