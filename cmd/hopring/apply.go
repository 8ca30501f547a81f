package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/text/unicode/norm"

	"hopring/internal/transfer/apply"
	"hopring/internal/wire"
)

func init() { register(newApplyCommand) }

func newApplyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Make a set of aliases match a file",
		Long: `Make the aliases match a file in any layout that import reads; - is standard input. It prints a plan,
and asks before it changes anything. It is safe to run again.

The file's aliases get the tag apply:NAME, after the file's name. One that has left the file is
disabled, and enabled again if it comes back; none is ever deleted. Fields that the file has no column
for stay as they are. While a row is refused, nothing is disabled and the exit status is 1.

A file has up to 100,000 rows, each with a code. An empty cell restores the field's default. An alias
that you already have is adopted, while one that is locked, or is another owner's or another file's,
is refused. A changed password goes unnoticed, as passwords cannot be read.`,
		Example: `  hopring apply links.csv --dry-run
  hopring apply links.csv --yes
  hopring apply _redirects --site https://example.com --name website`,
		Args: cobra.ExactArgs(1),
	}
	conn, ofImport := addClientFlags(cmd), pflag.NewFlagSet("", pflag.ContinueOnError)
	f := addImportFlags(ofImport)
	for _, name := range strings.Fields("map owner format encoding date-order timezone status forward-query table site") {
		cmd.Flags().AddFlag(ofImport.Lookup(name))
	}
	f.opts.Unspent = true
	dryRun := cmd.Flags().Bool("dry-run", false, "print the plan, and change nothing")
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	name := cmd.Flags().String("name", "", "what this set of aliases is called in its tag (default the file's name, without its extension)")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		cfg := apply.Config{NameGiven: *name != "", Note: func(text string) { cmd.PrintErrln(printable(text)) }}
		if cfg.Name, err = applyName(args[0], *name); err != nil {
			return err
		}
		reader, err := f.reader()
		if err != nil {
			return err
		}
		if cfg.Client, err = conn.client(cmd); err != nil {
			return err
		}
		findTempDir(conn.dataDir)
		file, done, err := openImport(cmd.Context(), reader, args[0])
		if err != nil {
			return err
		}
		defer done()
		me, err := cfg.Client.Me(cmd.Context())
		if err != nil {
			return err
		}
		cfg.Owner = cmp.Or(f.opts.Owner, me.Owner)
		if cfg.Deputy = cfg.Owner != me.Owner; cfg.Deputy && me.Role != wire.RoleAdmin {
			return errors.New("--owner needs an admin's key")
		}
		for _, note := range file.Notes {
			cfg.Note(note)
		}
		plan, err := apply.NewPlan(cmd.Context(), cfg, file)
		if err != nil {
			return err
		}
		a := applier{cmd, plan, conn.json}
		if err := a.print(); err != nil {
			return err
		}
		if a.work() > 0 && !*dryRun {
			if !*yes {
				err = confirm(cmd, "Apply this plan?", args[0] == "-")
			}
			if err == nil {
				err = a.run()
			}
		}
		if refused := plan.Count(apply.Refuse); refused > 0 {
			err = errors.Join(err, fmt.Errorf("%d of %d rows refused", refused, len(plan.Steps)))
		}
		return err
	}
	return cmd
}

func applyName(file, given string) (string, error) {
	base := filepath.Base(file)
	name := norm.NFC.String(strings.TrimSpace(cmp.Or(given, strings.TrimSuffix(base, filepath.Ext(base)), base)))
	// The name of a pipe, as in /dev/fd/63, says nothing about its content.
	if given == "" && (file == "-" || strings.HasPrefix(file, "/dev/") || strings.HasPrefix(file, "/proc/")) {
		return "", usageErrorf("standard input and pipes need --name, which tells their aliases from those of other files")
	} else if name == "" || name != printable(name) || !utf8.ValidString(name) || utf8.RuneCountInString(name) > apply.MaxName {
		return "", usageErrorf("--name: the aliases' tag needs a name of 1 to %d printable characters", apply.MaxName)
	}
	return name, nil
}

type applier struct {
	cmd  *cobra.Command
	plan *apply.Plan
	json bool
}

func (a applier) work() int {
	return a.plan.Count(apply.Create, apply.Change, apply.Adopt, apply.Disable)
}

// print puts the plan on standard output, and its refusals and sum on standard error.
func (a applier) print() error {
	out := bufio.NewWriter(a.cmd.OutOrStdout())
	for _, s := range a.plan.Steps {
		if s.Action == apply.Refuse {
			a.cmd.PrintErrf("line %d: %s\n", s.Line, printable(s.Reason))
		}
		switch {
		case s.Action == apply.Keep:
		case a.json:
			_ = writeJSON(out, s) // Flush reports it
		case s.Action == apply.Disable:
			fmt.Fprintf(out, "disable %s, which is not in the file\n", linkName{s.Code, s.Domain})
		case s.Action != apply.Refuse:
			fmt.Fprintln(out, s.Action, linkName{s.Code, s.Domain})
			for _, d := range s.Changes {
				from := cmp.Or(string(d.From), "(default)") + " -> "
				if s.Action == apply.Create {
					from = ""
				}
				fmt.Fprintf(out, "  %s: %s\n", d.Field, printable(from+cmp.Or(string(d.To), "(default)")))
			}
		}
	}
	err := out.Flush()
	count := a.plan.Count
	a.cmd.PrintErrf("Plan: %d to create, %d to change, %d to disable, %d unchanged.\n",
		count(apply.Create), count(apply.Change, apply.Adopt), count(apply.Disable), count(apply.Keep))
	return err
}

func (a applier) run() error {
	bar, done := newProgress(a.cmd, "Applying", a.work()), 0
	err := a.plan.Run(a.cmd.Context(), func(s *apply.Step) {
		if bar.hide(); s.Done {
			done++
		} else {
			a.cmd.PrintErrf("%s: %s\n", linkName{s.Code, s.Domain}, printable(s.Reason))
		}
		bar.add(1)
	})
	switch bar.end(); {
	case err != nil:
		return fmt.Errorf("stopped after %d of %d steps; it is safe to apply again: %w", done, a.work(), err)
	case done < a.work():
		return fmt.Errorf("%d of %d steps were not taken", a.work()-done, a.work())
	}
	a.cmd.PrintErrln("Applied.")
	return nil
}
