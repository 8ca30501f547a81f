package console

import (
	"testing"
	"time"

	"hopring/internal/testkit/testacme"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

func TestAFailedOrderIsShownAndTriedAgain(t *testing.T) {
	t.Parallel()
	ca, secure := testacme.Start(t, 90*24*time.Hour), testnode.FreeAddr(t)
	node := testnode.New(t, append(ca.Flags(), "--https-listen", secure, "--base-url", "https://go.example")...)
	ca.HTTP.LeadTo(node.URL[len("http://"):])
	ca.TLS.LeadTo(secure)
	ca.SetDNS(brand, false)
	node.Start()
	b := openTab(t, node)
	b.addDomains(wire.NewDomain{Name: brand})
	b.signIn(testnode.AdminKey)
	b.visit("#/domains?name=" + brand)
	b.sees("State Failing", "tls-alpn-01", "resolve")

	ca.SetDNS(brand, true)
	b.click("Try again now")
	b.sees("Another order was asked for")
	b.sees("State Valid", "Issuer Pebble")
	b.neverSees("Try again now")
	b.await(`document.activeElement.matches("main *")`)
}
