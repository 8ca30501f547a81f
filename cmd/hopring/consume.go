package main

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hopring/edge"
	"hopring/internal/clicks/pipeline"
)

func init() { register(newConsumeCommand) }

func newConsumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "consume",
		Short: "Move clicks from Kafka to ClickHouse",
		Long: `Move clicks from Kafka to ClickHouse, until stopped. It creates the topic, the database and the
table if they are missing, and waits out either service. Run several to share the work.

The topic gets 12 partitions and the broker's default replication. A record that is no click, or is of
a later version, is skipped and counted. While calls fail, /readyz answers 503 with the cause.

The ClickHouse user needs SELECT, INSERT and ALTER DELETE on the table, and SELECT on system.parts and
system.mutations. To use a table of your own, create it first under the name clicks:
  id FixedString(16), time DateTime('UTC'), bot UInt8, namespace String, code String, country String,
  browser String, system String, device String, referrer String, destination String
with ReplacingMergeTree or its replicated form, and ORDER BY (namespace, code, time, id). Any
partitioning works, but old clicks are cheapest to remove with toYYYYMM(time). The destination is the
xxHash64 of the URL that a link chose among several, in hexadecimal.

Each flag also has a variable: --clickhouse is HOPRING_CLICKHOUSE. The store's flags are accepted
and not needed.`,
		Example: "  hopring consume --kafka kafka1:9092,kafka2:9092 --clickhouse http://clickhouse:8123/hopring",
		Args:    cobra.NoArgs,
	}
	var c edge.ClicksConfig
	flags := cmd.Flags()
	addStoreFlags(flags)
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	addPipelineFlags(flags, &c)
	group := flags.String("kafka-group", "", "consumer `group` (default: the topic's name)")
	listen := flags.String("ops-listen", "127.0.0.1:8082", "`address` for /metrics, /healthz and /readyz")
	logging := addLogFlags(flags)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		log, err := logging.logger(cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		if len(c.Kafka.Brokers) == 0 || c.ClickHouse == "" {
			return usageErrorf("both --kafka and --clickhouse are required")
		}
		db, err := pipeline.NewClickHouse(c.ClickHouse, c.Retention, time.Now)
		if err != nil {
			return usageError{err}
		}
		defer db.Close()
		registry := prometheus.NewRegistry()
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		consumer, err := pipeline.NewConsumer(pipeline.Kafka(c.Kafka), cmp.Or(*group, c.Kafka.Topic, pipeline.DefaultTopic), db, registry, log)
		if err != nil {
			return usageError{err}
		}
		defer consumer.Close()

		if listener, err := net.Listen("tcp", *listen); err == nil {
			defer serveConsumerOps(listener, registry, consumer.Health).Close()
		} else if flags.Changed("ops-listen") {
			return fmt.Errorf("--ops-listen: %w", err)
		} else {
			// A second consumer on one machine should work without a flag.
			log.Warn("serving no metrics; set --ops-listen", "error", err)
		}
		consumer.Run(cmd.Context())
		return nil
	}
	return cmd
}

func serveConsumerOps(listener net.Listener, registry *prometheus.Registry, health func() error) *http.Server {
	mux := http.NewServeMux()
	mux.Handle("/metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	// A restart mends no outage, so /healthz, which liveness probes ask, does not follow the services.
	mux.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := health(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	go func() { _ = server.Serve(listener) }() // ends when it is closed
	return server
}
