package main

import (
	"maps"
	"slices"
	"testing"

	"github.com/spf13/pflag"
)

func TestFlagsForAHiddenCassandra(t *testing.T) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	f := addStoreFlags(flags)
	err := flags.Parse([]string{"--cassandra-server-name", "a.test,b.test", "--cassandra-address-map", "10.0.0.1=gate:9041,fd00::2=[::1]:9042"})
	if err != nil {
		t.Fatal(err)
	}
	cfg, err := f.cassandraConfig(nil)
	if err != nil || cfg.TLS == nil || !slices.Equal(cfg.ServerNames, []string{"a.test", "b.test"}) ||
		!maps.Equal(cfg.AddressMap, map[string]string{"10.0.0.1": "gate:9041", "fd00::2": "[::1]:9042"}) {
		t.Errorf("got %+v, %v", cfg, err)
	}
}
