package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"hopring/edge"
	"hopring/internal/region"
	"hopring/internal/role"
	"hopring/internal/transfer/backup"
	"hopring/store"
	"hopring/store/embedded"
)

func init() { register(newStoreCommand) }

// storeCommand is what the subcommands of hopring store share.
type storeCommand struct {
	*storeFlags
	json, withoutLost, columns bool
}

func newStoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "store",
		Short: "Migrate, load, reindex, back up and restore the store",
		Long:  "These commands work on the store itself. They take the store flags of hopring serve, and no key.",
		Example: `  hopring store backup links.backup
  hopring store reindex --cassandra 10.0.0.1`,
	}
	c := &storeCommand{storeFlags: addStoreFlags(cmd.PersistentFlags())}
	cmd.PersistentFlags().BoolVar(&c.json, "json", false, "print the result as JSON")
	migrate := &cobra.Command{
		Use:   "migrate",
		Short: "Create the store, or bring it up to this release",
		Long: `Create the store, or bring it up to this release. Nodes do the same when they start, so this is
for doing it ahead of time, or as a Cassandra user who may change the schema. On an embedded store,
which must be stopped, it also checks every page and row.`,
		Example: `  hopring store migrate --cassandra 10.0.0.1,10.0.0.2 --replicas 3
  hopring store migrate --cassandra 10.0.0.1 --datacenters eu=3,us=3,ap=3`,
		Args: cobra.NoArgs,
		RunE: c.migrate,
	}
	migrate.Flags().StringToIntVar(&c.cassandra.Datacenters, "datacenters", nil, "create the keyspace for several regions, with `NAME=REPLICAS` for each, separated by commas")
	migrate.Flags().BoolVar(&c.columns, "columns", false, "also add the columns that wait until a link needs them; pass it once every node is upgraded")
	reindex := &cobra.Command{
		Use:   "reindex",
		Short: "Make the nodes aware of links that were put in the store from outside",
		Long: `Scan the links, and add to the journal, the lists and the search index whatever they lack.
Run it after restoring a Cassandra snapshot: its tables are not of one moment, so links that are newer
than its journal would answer 404. It also closes gaps in the journal, and removes dead list entries.
Nodes on Cassandra may keep running. It is safe to repeat.`,
		Example: "  hopring store reindex --cassandra 10.0.0.1",
		Args:    cobra.NoArgs,
		RunE:    c.reindex,
	}
	backup := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the store to a new file, while nodes run",
		Long: `Copy the store to a new file, while nodes run: links with their histories, API keys, domains,
certificates and click statistics. It has every write that was acknowledged before, given W and R at
quorum. It holds the store's secret, so keep it private. Either kind of store can be restored from it.

The file appears only once it is whole and checked, and never replaces another. A killed backup can
leave .FILE.partial-*, which is safe to delete. On Cassandra it briefly needs twice its size on disk.
A running embedded store is read through backup.sock in --data-dir, as the node's user or as root.`,
		Example: `  hopring store backup hopring-$(date +%F).backup
  hopring store backup --cassandra 10.0.0.1 hopring-$(date +%F).backup`,
		Args: cobra.ExactArgs(1),
		RunE: c.backup,
	}
	backup.Flags().BoolVar(&c.withoutLost, "without-lost-regions", false, "do not need every region to answer; links and clicks that only a lost one has are left out")
	cmd.AddCommand(migrate, reindex, backup, c.withGrace(&cobra.Command{
		Use:   "restore FILE",
		Short: "Fill a new store from a backup",
		Long: `Fill a new data directory or keyspace from a backup, before any node is started on it. It overwrites
nothing. Into Cassandra it needs the file's size in a temporary directory, and nodes refuse the
keyspace until it has ended.

It can also put back links that the backup's own keyspace has lost, while nodes run. Click statistics
are then left as they are. A node may remember its 404 for a lost alias for an hour, or until it restarts.`,
		Example: `  hopring store restore --data-dir ./restored hopring-2027-01-31.backup
  hopring store restore --cassandra 10.0.0.1 --keyspace restored hopring-2027-01-31.backup`,
		Args: cobra.ExactArgs(1),
		RunE: c.restore,
	}), c.withGrace(c.newLoadCommand()), c.newRegionsCommand())
	return cmd
}

func (c *storeCommand) name() string {
	if c.onCassandra() {
		return "keyspace " + c.cassandra.Keyspace
	}
	return "the store in " + c.dataDir
}

// with opens the store for a task, whose progress it shows.
func (c *storeCommand) with(cmd *cobra.Command, task string, use func(store.Store, *progress) error) error {
	s, err := c.open(cmd.Context(), slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn})))
	if err != nil {
		return err
	}
	defer s.Close()
	bar := newProgress(cmd, task, -1)
	defer bar.hide()
	return use(s, bar)
}

func (c *storeCommand) report(cmd *cobra.Command, result map[string]any, format string, args ...any) error {
	if c.json {
		return printJSON(cmd, result)
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), format+"\n", args...)
	return err
}

func (c *storeCommand) migrate(cmd *cobra.Command, _ []string) error {
	if len(c.cassandra.Datacenters) > 0 && (!c.onCassandra() || cmd.Flags().Changed("replicas")) {
		return usageErrorf("--datacenters needs --cassandra, and takes the place of --replicas")
	}
	return c.with(cmd, "migrating", func(s store.Store, _ *progress) error {
		if k, ok := role.Of[keyspace](s); ok && c.columns {
			if err := k.AddColumns(cmd.Context()); err != nil {
				return err
			}
		}
		return c.report(cmd, map[string]any{"up_to_date": true}, "Checked %s: it is up to date.", c.name())
	})
}

func (c *storeCommand) reindex(cmd *cobra.Command, _ []string) error {
	if _, err := os.Stat(c.dataDir); err != nil && !c.onCassandra() {
		return fmt.Errorf("found no store in the --data-dir: %w", err)
	}
	return c.with(cmd, "scanning links", func(s store.Store, bar *progress) error {
		var scanned, added int64
		err := edge.Reindex(cmd.Context(), s, func(nowScanned, nowAdded int64) {
			bar.add(int(nowScanned - scanned))
			scanned, added = nowScanned, nowAdded
		})
		if bar.hide(); err != nil {
			return fmt.Errorf("the reindex is unfinished, so run it again: %w", err)
		}
		return c.report(cmd, map[string]any{"links": scanned, "added": added},
			"Reindexed %s. Links scanned: %s. Journal entries added: %s.", c.name(), humanize.Comma(scanned), humanize.Comma(added))
	})
}

func (c *storeCommand) backup(cmd *cobra.Command, args []string) (err error) {
	file := args[0]
	if file == "-" {
		return usageErrorf("a backup goes to a file, where it can be checked: give its name")
	}
	if c.onCassandra() {
		err = c.with(cmd, "copying links", func(s store.Store, bar *progress) error {
			ctx := cmd.Context()
			if c.withoutLost {
				ctx = region.Within(ctx, region.Majority)
			}
			err := backup.Save(ctx, s, file, edge.Reindex, bar.add)
			if err != nil && !c.withoutLost && lacksRegion(ctx, role.Must[keyspace](s)) {
				err = fmt.Errorf("a region does not answer, so wait for it or pass --without-lost-regions: %w", err)
			}
			return err
		})
	} else {
		err = embedded.Backup(cmd.Context(), c.dataDir, file)
	}
	if err != nil {
		return err
	}
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	return c.report(cmd, map[string]any{"file": file, "bytes": info.Size()},
		"Backed up %s to %s (%s).", c.name(), file, humanize.IBytes(uint64(info.Size())))
}

func (c *storeCommand) restore(cmd *cobra.Command, args []string) error {
	file, withClicks := args[0], true
	_, err := os.Stat(file)
	switch {
	case err != nil:
	case c.onCassandra():
		findTempDir(c.dataDir)
		err = c.with(cmd, "copying links", func(s store.Store, bar *progress) (err error) {
			withClicks, err = backup.Load(cmd.Context(), s, file, edge.Reindex, edge.Load, bar.add)
			return err
		})
	default:
		if err = embedded.Restore(cmd.Context(), file, c.dataDir); err == nil {
			err = dropSavedCache(c.dataDir)
		}
	}
	if err != nil {
		return err
	}
	if !withClicks {
		cmd.PrintErrln("The keyspace has click statistics of its own, so those of the backup were left out.")
	}
	return c.report(cmd, map[string]any{"file": file, "clicks": withClicks}, "Restored %s from %s.", c.name(), file)
}

// dropSavedCache is for a restored store, whose journal need not show that it lacks later generated links.
func dropSavedCache(dataDir string) error {
	files, err := os.ReadDir(dataDir)
	for _, file := range files {
		if strings.HasPrefix(file.Name(), "hopring.cache") {
			err = errors.Join(err, os.Remove(filepath.Join(dataDir, file.Name())))
		}
	}
	return err
}
