package main

import (
	"github.com/spf13/pflag"

	"hopring/edge"
	"hopring/internal/clicks/pipeline"
)

func (f *serveFlags) addClicksFlags(flags *pflag.FlagSet) {
	c := &f.node.Clicks
	flags.BoolVar(&c.Off, "no-clicks", false, "count no clicks")
	flags.DurationVar(&c.Flush, "click-flush", 0, "longest time that a click stays in memory (default 10s, or 1s with --kafka)")
	flags.StringVar(&c.GeoIP, "geoip", "", "MaxMind-format `file` that gives visitors' countries, and with cities their positions; reloaded when it changes")
	flags.StringVar(&c.CountryHeader, "country-header", "", "`header` in which --trusted-proxies give the country, such as CF-IPCountry")
	flags.StringVar(&c.LatitudeHeader, "latitude-header", "", "`header` in which --trusted-proxies give the latitude, such as CF-IPLatitude")
	flags.StringVar(&c.LongitudeHeader, "longitude-header", "", "`header` in which --trusted-proxies give the longitude, such as CF-IPLongitude")
	addPipelineFlags(flags, c)
}

// addPipelineFlags adds those that serve and consume share.
func addPipelineFlags(flags *pflag.FlagSet, c *edge.ClicksConfig) {
	c.Retention = 730 * oneDay
	flags.Var((*days)(&c.Retention), "click-retention-days", "how long clicks are kept, or 0 for ever; the shortest setting of any process deletes for all")
	flags.StringSliceVar(&c.Kafka.Brokers, "kafka", nil, "Kafka `brokers`, separated by commas, that carry clicks in place of the store")
	flags.StringVar(&c.Kafka.Topic, "kafka-topic", pipeline.DefaultTopic, "`topic` of the clicks, created if it is missing")
	flags.BoolVar(&c.Kafka.TLS, "kafka-tls", false, "connect to Kafka over TLS")
	flags.StringVar(&c.Kafka.CA, "kafka-ca", "", "PEM `file` of the authority that signed Kafka's certificates; implies --kafka-tls")
	flags.StringVar(&c.Kafka.User, "kafka-user", "", "Kafka SASL user")
	flags.StringVar(&c.Kafka.Password, "kafka-password", "", "Kafka SASL password; HOPRING_KAFKA_PASSWORD keeps it out of the process list")
	flags.StringVar(&c.Kafka.SASL, "kafka-sasl", "scram-sha-512", "`mechanism` for --kafka-user: plain, scram-sha-256 or scram-sha-512")
	flags.StringVar(&c.ClickHouse, "clickhouse", "", "`URL` of the ClickHouse that holds Kafka's clicks: http://USER:PASSWORD@HOST:8123/DATABASE")
}
