package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/transfer/exporter"
	"hopring/internal/wire"
)

func init() { register(newExportCommand) }

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write links out as CSV or JSON Lines",
		Long: `Write out the key's links, or with an admin's key all links.

CSV is safe to open in a spreadsheet. An admin's JSON Lines export also has deleted codes, the domains
with their settings and files, the secret behind generated codes, and the hashes of API keys, so keep
it private. Both formats have links' rules, what is spent of their limits, and the hashes of their
passwords. Either imports back with hopring import. An export that breaks off exits with status 1.

An export is no snapshot: a link that changes meanwhile may appear in either state. In CSV, a cell that
a spreadsheet could run as a formula gets a ' before it, which an import removes. The column status
lists the rules and passwords that a row needs, so an import refuses a row that has lost one. Only in
JSON Lines does an import always notice that the file was cut short.

No export has click statistics. To move an installation, use hopring store backup and restore.`,
		Example: `  hopring export > links.csv
  hopring export --format jsonl --output links.jsonl`,
		Args: cobra.NoArgs,
	}
	f := addClientFlags(cmd)
	format := cmd.Flags().String("format", "", "csv or jsonl (default csv, but jsonl with --json or an --output that ends in .jsonl or .json)")
	output := cmd.Flags().StringP("output", "o", "", "`file` to write, readable by you alone, which appears only once the export is whole")
	secrets := cmd.Flags().Bool("secrets", true, "put the secret, blocks and API key hashes in an admin's JSON Lines export")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case *format == "" && (f.json || strings.HasPrefix(filepath.Ext(*output), ".json")):
			*format = "jsonl"
		case *format != "" && *format != "csv" && *format != "jsonl":
			return usageErrorf("--format: %q is not csv or jsonl", *format)
		case *format == "csv" && f.json:
			return usageErrorf("--json and --format csv contradict each other")
		}
		c, err := f.client(cmd)
		if err != nil {
			return err
		}
		write := func(w io.Writer) error { return export(cmd, c, w, *format == "jsonl", *secrets) }
		if *output == "" || *output == "-" {
			return write(cmd.OutOrStdout())
		}
		return writeWhole(*output, write)
	}
	return cmd
}

// export always fetches JSON Lines, since only that shows whether all of it came.
func export(cmd *cobra.Command, c *client.Client, w io.Writer, jsonLines, secrets bool) error {
	me, err := c.Me(cmd.Context())
	if err != nil {
		return err
	}
	secrets = secrets && jsonLines && me.Role == wire.RoleAdmin
	body, err := c.Export(cmd.Context(), secrets)
	if err != nil {
		return err
	}
	defer body.Close()
	write := exporter.CSV(w, me.BaseURL)
	if jsonLines {
		write = exporter.JSONLines(w)
	}
	if secrets {
		cmd.PrintErrln("Keep this export private: it holds the secret from which every generated code follows, and the hashes of API keys.")
	}
	if me.Role == wire.RoleAdmin {
		cmd.PrintErrln(exporter.NoClicks)
	}
	deleted, protected := 0, false
	counts, err := exporter.Copy(func(line wire.ExportLine) error {
		if line.Deleted {
			deleted++
		}
		protected = protected || line.PasswordHash != ""
		return write(line)
	}, body)
	if protected {
		cmd.PrintErrln("Keep this export private: it holds the destinations of links with passwords, and the hashes of those.")
	}
	if err == nil && !jsonLines && counts.Domains > 0 {
		cmd.PrintErrln("Only --format jsonl has the domains' settings and files, and says which domains are removed.")
	}
	switch {
	case err != nil:
		return err
	case jsonLines || deleted == 0:
		cmd.PrintErrf("Exported %d links.\n", counts.Links)
	default:
		cmd.PrintErrf("Exported %d links. Only --format jsonl has the %d deleted codes too.\n", counts.Links-deleted, deleted)
	}
	return nil
}

// writeWhole replaces the file at path only if write succeeds. A device or a pipe is written as it is.
func writeWhole(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(file), file.Close())
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
