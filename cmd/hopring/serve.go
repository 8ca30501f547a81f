package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"hopring/edge"
)

// ringDrainDelay lets a load balancer fail a few readiness checks.
const ringDrainDelay = 5 * time.Second

func init() { register(newServeCommand) }

// serveFlags are bound to the node's configuration wherever they can be.
type serveFlags struct {
	node      edge.Config
	store     *storeFlags
	log       *logFlags
	cacheSize string
	accessLog string
}

func newServeCommand() *cobra.Command {
	f := new(serveFlags)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a node",
		Long: `Run a node. With no flags it runs alone on the embedded store.

Each flag also has a variable, which the flag overrides: --cache-size is HOPRING_CACHE_SIZE. Pass
secrets as variables, to keep them out of the process list. Lists take commas.

Stopping. On SIGTERM the node fails /readyz, hands its cache over, waits out --drain-delay, finishes
its requests, tries for up to 15s each to store its clicks and save its cache, and exits with 0. A
second signal ends it at once. Allow it 90s. The default hand-over moves up to 6 million links: for
more, raise --handover-timeout and that allowance together.

Joining. A node starts a ring only if --join is empty or names it. Otherwise it fails /readyz until
it is let in. It exits if the ring has another secret or store, or a living member with its name.

Health. /healthz answers 200 even while the node waits for Cassandra. The header Journal-Lag of
/readyz has the seconds since the last completed sync began.

The saved cache. Keep the files hopring.cache* private: they hold the secret behind generated codes,
and a deleted link's destination until the next save. Allow twice --cache-size on disk. They may be
deleted while the node is stopped.

The access log has each request's client address, method, host, path, status, seconds, user agent
and referrer, but no query. A slow disk drops lines. Rotate it with copytruncate.

Fixed bounds:
  a request's line and headers     24 KiB, then 431
  sending a request                10s behind 64 KiB a second, then 408
  a connection                     closed after 75s idle, or 30s without taking its answer
  connections at --api-listen      1,024
  bodies over 16 KiB, together     64 MiB, then 503
  store reads in flight            128, of 2s each, then 503
  API calls on links in flight     256 (embedded: 2,048), of 5s each, then 503
  other API work at once           32 lists, 8 exports or scans, 4 statistics, 2 rankings`,
		Example: `  hopring serve
  HOPRING_ADMIN_KEY=... HOPRING_CLUSTER_SECRET=... hopring serve --listen :8080 \
    --base-url https://go.example.com --cassandra db1,db2,db3 --cluster-listen 10.0.0.4:7946 --join edge1:7946`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := f.serve(cmd)
			if cmd.Context().Err() != nil && errors.Is(err, context.Canceled) {
				return nil // asked to stop while starting
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.node.Listen, "listen", "127.0.0.1:8080", "`address` for redirects, API, console and health checks")
	flags.StringVar(&f.node.OpsListen, "ops-listen", "127.0.0.1:8081", "`address` for /metrics and /debug/pprof, without a key; empty for none")
	flags.StringVar(&f.node.TLSCert, "tls-cert", "", "PEM `file` that turns --listen to HTTPS, or with --https-listen serves names that have no certificate; reloaded when changed")
	flags.StringVar(&f.node.TLSKey, "tls-key", "", "PEM `file` of --tls-cert's key")
	flags.StringVar(&f.cacheSize, "cache-size", "256MiB", "memory for all cached links")
	flags.DurationVar(&f.node.CacheSave, "cache-save", time.Minute, "how often the cache is saved in --data-dir; 0 never")
	flags.IntVar(&f.node.MaxConnections, "max-connections", edge.DefaultMaxConnections, "open client connections, beyond which the idlest close")
	flags.DurationVar(&f.node.DrainDelay, "drain-delay", 0, "time from failing /readyz to closing (default 5s in a ring, else 0)")
	flags.StringVar(&f.node.RootURL, "root-url", "", "where / leads (default: the console)")
	flags.StringSliceVar(&f.node.AllowOrigins, "allow-origin", nil, "`origins` whose scripts may follow short links (CORS), or *")
	f.addHTTPSFlags(flags)
	f.addAPIFlags(flags)
	f.addOIDCFlags(flags)
	f.store = addStoreFlags(flags)
	f.addRetentionFlags(flags)
	f.addClusterFlags(flags)
	f.addPolicyFlags(flags)
	f.addSafeBrowsingFlags(flags)
	f.addClicksFlags(flags)
	f.addEventsFlags(flags)
	f.addLinkCheckFlags(flags)
	f.log = addLogFlags(flags)
	flags.StringVar(&f.accessLog, "access-log", "", "`file` for a JSON line per request; - is standard output")
	return cmd
}

// check refuses wrong usage before anything is opened or made.
func (f *serveFlags) check(cmd *cobra.Command) error {
	size, err := humanize.ParseBytes(f.cacheSize)
	if err != nil || size < 1<<20 || size > math.MaxInt64 {
		return usageErrorf("--cache-size %q must be a size of at least 1MiB, such as 256MiB or 4GiB", f.cacheSize)
	}
	if f.node.CacheSave < 0 {
		return usageErrorf("--cache-save cannot be negative")
	}
	f.node.CacheSize, f.node.CacheDir, f.node.Version = int64(size), f.store.dataDir, release()
	if f.node.Cluster.Listen != "" && !cmd.Flags().Changed("drain-delay") {
		f.node.DrainDelay = ringDrainDelay
	}
	if f.node.Logger, err = f.log.logger(cmd.ErrOrStderr()); err != nil {
		return err
	}
	if err := f.node.HTTPS.Validate(); err != nil {
		return usageError{err}
	}
	if err := f.checkAPI(); err != nil {
		return err
	}
	if err := f.checkEvents(); err != nil {
		return err
	}
	if err := f.checkLinkChecks(); err != nil {
		return err
	}
	if err := f.checkRetention(); err != nil {
		return err
	}
	return f.checkCluster()
}

func (f *serveFlags) serve(cmd *cobra.Command) (err error) {
	if err := f.check(cmd); err != nil {
		return err
	}
	ctx, log := cmd.Context(), f.node.Logger
	if f.accessLog == "-" {
		f.node.AccessLog = cmd.OutOrStdout()
	} else if f.accessLog != "" {
		file, err := os.OpenFile(f.accessLog, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640)
		if err != nil {
			return fmt.Errorf("--access-log: %w", err)
		}
		defer file.Close()
		f.node.AccessLog = file
	}
	if f.node.Store, err = f.openStore(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.node.Store.Close()) }()
	greet, err := f.prepareAPI()
	if err != nil {
		return err
	}

	node, err := edge.Start(ctx, f.node)
	if err != nil {
		return err
	}
	log.Info("ready", "listen", node.Addr(), "ops_listen", node.OpsAddr(), "version", f.node.Version)
	greet(cmd, node)
	select {
	case <-ctx.Done():
	case <-node.DrainAsked():
	}
	log.Info("draining")
	return node.Shutdown(context.WithoutCancel(ctx))
}
