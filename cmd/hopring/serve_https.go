package main

import (
	"github.com/spf13/pflag"

	"hopring/edge"
)

func (f *serveFlags) addHTTPSFlags(flags *pflag.FlagSet) {
	c := &f.node.HTTPS
	flags.StringVar(&c.Listen, "https-listen", "", "`address` for HTTPS, with a certificate for each domain by ACME; this agrees to the CA's terms of service")
	flags.StringVar(&c.Email, "acme-email", "", "`address` at which the CA may write to you")
	flags.StringVar(&c.Directory, "acme-directory", edge.DefaultACMEDirectory, "`URL` of the CA's ACME directory")
	flags.StringVar(&c.CA, "acme-ca", "", "PEM `file` of the roots to trust for --acme-directory (default: the system's)")
}
