package main

import (
	"github.com/spf13/pflag"

	"hopring/edge"
)

func (f *serveFlags) addHTTPSFlags(flags *pflag.FlagSet) {
	c := &f.node.HTTPS
	flags.StringVar(&c.Listen, "https-listen", "", "`address` for HTTPS with automatic certificates; accepts the CA's terms of service")
	flags.StringVar(&c.Email, "acme-email", "", "your `address`, for the CA")
	flags.StringVar(&c.Directory, "acme-directory", edge.DefaultACMEDirectory, "the CA's ACME `URL`")
	flags.StringVar(&c.CA, "acme-ca", "", "PEM `file` of roots for --acme-directory (default: the system's)")
}
