package main

import "github.com/spf13/pflag"

func (f *serveFlags) addClicksFlags(*pflag.FlagSet) {}
