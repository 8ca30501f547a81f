package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hopring/edge"
)

func (f *serveFlags) addAPIFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.node.API.AdminKey, "admin-key", "", "key with every right")
	flags.StringVar(&f.node.API.BaseURL, "base-url", "", "prefix of short URLs (default: from --listen)")
}

func (f *serveFlags) checkAPI() error { return nil }

// prepareAPI runs once the store is open, and greet once the node is ready.
func (f *serveFlags) prepareAPI() (greet func(*cobra.Command, *edge.Node), err error) {
	return func(*cobra.Command, *edge.Node) {}, nil
}
