package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var commands []func() *cobra.Command

// register adds a top-level command. Each command's file calls it from init.
func register(command func() *cobra.Command) { commands = append(commands, command) }

// A usageError ends the program with status 2.
type usageError struct{ error }

func usageErrorf(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "hopring",
		Short: "A self-hosted URL shortener and redirect tier",
		Long: `A self-hosted URL shortener and redirect tier.

The commands that call a node wait out a 429, and a 503 where repeating is safe. The exit status is 1
for a failure, and 2 for wrong usage. A duration is written as in 90s, 1h30m, 30d or 2w.`,
		Example: `  hopring serve
  hopring shorten https://example.com/a/long/address`,
		Version:           release(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return readEnvironment(cmd) },
	}
	for _, command := range commands {
		root.AddCommand(command())
	}
	widenDurations(root)
	return root
}

func execute(ctx context.Context, args []string) int {
	root, began := newRootCommand(), false
	noteStart(root, &began)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	for line := range strings.SplitSeq("hopring: "+err.Error(), "\n") {
		fmt.Fprintln(os.Stderr, printable(strings.ReplaceAll(line, "\t", "  ")))
	}
	if !began || errors.As(err, new(usageError)) {
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return 2
	}
	return 1
}

// noteStart sets began when a command's own code runs. Cobra's errors have no type, and all that
// come before that moment are about usage.
func noteStart(cmd *cobra.Command, began *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*began = true
			return run(cmd, args)
		}
	} else if cmd.HasParent() && !cmd.Runnable() {
		// Left alone, a group answers a mistyped subcommand with its help and status 0.
		cmd.Args = cobra.NoArgs
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	for _, child := range cmd.Commands() {
		noteStart(child, began)
	}
}

// readEnvironment gives flags that were not set their HOPRING_ variables. Client commands take
// only a few, or a node's HOPRING_NAME would name the keys that are created beside it.
func readEnvironment(cmd *cobra.Command) error {
	top := cmd
	for top.HasParent() && top.Parent().HasParent() {
		top = top.Parent()
	}
	all := slices.Contains([]string{"serve", "store", "consume"}, top.Name())
	var err error
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed || !all && !slices.Contains([]string{"server", "key", "data-dir"}, flag.Name) {
			return
		}
		name := "HOPRING_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(name); value != "" {
			if bad := cmd.Flags().Set(flag.Name, value); bad != nil {
				err = usageErrorf("%s: %w", name, bad)
			}
		}
	})
	return err
}
