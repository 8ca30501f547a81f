package main

import (
	"github.com/spf13/pflag"

	"hopring/edge"
	"hopring/internal/clicks/pipeline"
)

func (f *serveFlags) addClicksFlags(flags *pflag.FlagSet) {
	c := &f.node.Clicks
	flags.BoolVar(&c.Off, "no-clicks", false, "count no clicks")
	flags.DurationVar(&c.Flush, "click-flush", 0, "longest that clicks stay in memory (default 10s, with --kafka 1s)")
	flags.StringVar(&c.GeoIP, "geoip", "", "MaxMind-format `file` of visitors' countries or cities, reloaded when changed")
	flags.StringVar(&c.CountryHeader, "country-header", "", "trusted proxies' country `header`, such as CF-IPCountry")
	flags.StringVar(&c.LatitudeHeader, "latitude-header", "", "trusted proxies' latitude `header`")
	flags.StringVar(&c.LongitudeHeader, "longitude-header", "", "trusted proxies' longitude `header`")
	addPipelineFlags(flags, c)
}

// addPipelineFlags adds those that serve and consume share.
func addPipelineFlags(flags *pflag.FlagSet, c *edge.ClicksConfig) {
	c.Retention = 730 * oneDay
	flags.Var((*days)(&c.Retention), "click-retention-days", "how long clicks are kept, or 0 for ever; the shortest setting of any process deletes for all")
	flags.StringSliceVar(&c.Kafka.Brokers, "kafka", nil, "Kafka `brokers` that carry clicks instead of the store")
	flags.StringVar(&c.Kafka.Topic, "kafka-topic", pipeline.DefaultTopic, "`topic` of clicks, created if missing")
	flags.BoolVar(&c.Kafka.TLS, "kafka-tls", false, "connect to Kafka over TLS")
	flags.StringVar(&c.Kafka.CA, "kafka-ca", "", "PEM `file` of Kafka's CA; implies --kafka-tls")
	flags.StringVar(&c.Kafka.User, "kafka-user", "", "Kafka SASL user")
	flags.StringVar(&c.Kafka.Password, "kafka-password", "", "Kafka SASL password")
	flags.StringVar(&c.Kafka.SASL, "kafka-sasl", "scram-sha-512", "SASL `mechanism`: plain, scram-sha-256 or scram-sha-512")
	flags.StringVar(&c.ClickHouse, "clickhouse", "", "`URL` of the ClickHouse that holds Kafka's clicks: http://USER:PASSWORD@HOST:8123/DATABASE")
}
