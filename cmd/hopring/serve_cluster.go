package main

import "github.com/spf13/pflag"

func (f *serveFlags) addClusterFlags(*pflag.FlagSet) {}

func (f *serveFlags) checkCluster() error { return nil }
