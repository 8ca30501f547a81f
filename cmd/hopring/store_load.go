package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"hopring/edge"
	"hopring/internal/client"
	"hopring/store"
	"hopring/store/embedded"
)

// loadCommand imports through a node of its own, so a load accepts and refuses just what an import does.
type loadCommand struct {
	*storeCommand
	*importFlags
	node edge.Config
}

func (c *storeCommand) newLoadCommand() *cobra.Command {
	l := &loadCommand{storeCommand: c}
	cmd := &cobra.Command{
		Use:   "load FILE",
		Short: "Import into a new store, without a node",
		Long: `Import a file into a store that has no links and no running node. It reads what hopring import reads,
and reports in the same way. On Cassandra it is several times as fast. Nodes refuse the store until
the load has ended. If it is interrupted, run it again. A node that is frozen, or cut off from
Cassandra, cannot be noticed, so make sure that all have stopped.`,
		Example: `  hopring store load links.csv --base-url https://go.example.com
  hopring store load shlink.csv --base-url https://go.example.com --create-domains
  hopring store load links.jsonl --cassandra 10.0.0.1 --base-url https://go.example.com`,
		Args: cobra.ExactArgs(1),
		RunE: l.run,
	}
	flags := cmd.Flags()
	l.importFlags = addImportFlags(flags)
	flags.StringVar(&l.node.API.BaseURL, "base-url", defaultServer, "`URL` that the nodes' short URLs will start with")
	flags.StringSliceVar(&l.node.API.Schemes, "allow-scheme", []string{"http", "https"}, "all `schemes` that a destination may have")
	flags.StringVar(&l.node.Policy.Blocklist, "blocklist", "", "`file` of domains to which no link may lead")
	return cmd
}

func (l *loadCommand) run(cmd *cobra.Command, args []string) error {
	reader, err := l.reader()
	if err != nil {
		return err
	}
	if err := l.node.API.Check(); err != nil {
		return usageError{err}
	}
	// A node on a scratch store finds any other mistake before the real store is locked.
	findTempDir(l.dataDir)
	if err := l.rehearse(cmd.Context(), func(context.Context, *client.Client) error { return nil }); err != nil {
		return err
	}
	file, done, err := openImport(cmd.Context(), reader, args[0])
	if err != nil {
		return err
	}
	defer done()

	if l.opts.CreateDomains && !cmd.Flag("base-url").Changed {
		cmd.PrintErrln("Without --base-url, none of the file's domains is the default one. Do not give the nodes an added domain as their --base-url.")
	}
	debug.SetGCPercent(400) // the heap is small, and nearly all that is allocated is garbage
	var report *importReport
	send := func(ctx context.Context, c *client.Client) error {
		report = newImportReport(cmd, file, l.json, l.dryRun)
		return report.run(ctx, c, file)
	}
	if l.dryRun {
		err = l.rehearse(cmd.Context(), send)
	} else {
		err = l.with(cmd, "loading", func(s store.Store, _ *progress) error { return l.fill(cmd.Context(), s, send) })
	}
	if report != nil {
		return report.end(err)
	} else if err != nil {
		return fmt.Errorf("cannot load %s: %w", l.name(), err)
	}
	return nil
}

// rehearse uses a scratch store, which is as empty as the real one must be.
func (l *loadCommand) rehearse(ctx context.Context, use func(context.Context, *client.Client) error) error {
	dir, err := os.MkdirTemp("", "hopring-load-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	s, err := embedded.OpenWithGrace(dir, *l.grace)
	if err != nil {
		return err
	}
	defer s.Close()
	return l.fill(ctx, s, use)
}

func (l *loadCommand) fill(ctx context.Context, s store.Store, use func(context.Context, *client.Client) error) error {
	return edge.Load(ctx, s, func(ctx context.Context, s store.Store) error { return l.through(ctx, s, use) })
}

// through runs a node on loopback, whose only key is the one that use gets.
func (l *loadCommand) through(ctx context.Context, s store.Store, use func(context.Context, *client.Client) error) error {
	cfg := l.node
	cfg.Store, cfg.API.AdminKey, cfg.Clicks.Off, cfg.CacheSize = s, rand.Text(), true, 1<<20
	node, err := edge.Start(ctx, cfg)
	if err != nil {
		return err
	}
	c, err := client.New(node.URL(), cfg.API.AdminKey)
	if err == nil {
		err = use(ctx, c)
	}
	return errors.Join(err, node.Shutdown(context.WithoutCancel(ctx)))
}
