package cassandra

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/gocql/gocql"
)

const defaultPort = "9042"

// hostOf takes the port, if there is one, off an address.
func hostOf(address string) string {
	if host, port, err := net.SplitHostPort(address); err == nil {
		if _, err := strconv.ParseUint(port, 10, 16); err == nil {
			return host
		}
	}
	return address
}

func withPort(address string) string {
	if hostOf(address) == address {
		return net.JoinHostPort(address, defaultPort)
	}
	return address
}

func checkHost(flag, address string) error {
	if name := hostOf(address); net.ParseIP(name) == nil && (name == "" || strings.ContainsAny(name, ":/@ ")) {
		return fmt.Errorf("%s: %q is not HOST or HOST:PORT", flag, address)
	}
	return nil
}

// An addressMap says where to reach a node, by the IP address that it announces or by its id. It
// applies only when dialling. The driver's own translation would not do: it tells nodes apart by IP
// address, and those behind a port map share one.
type addressMap map[string]string

func parseAddressMap(pairs map[string]string) (addressMap, error) {
	m := addressMap{}
	for announced, reachable := range pairs {
		ip := net.ParseIP(hostOf(announced))
		if ip == nil {
			return nil, fmt.Errorf("--cassandra-address-map: %q is not the IP address that a node announces", announced)
		}
		if m[ip.String()] != "" {
			return nil, fmt.Errorf("--cassandra-address-map has %s twice, and each node must announce an IP address of its own", ip)
		}
		if err := checkHost("--cassandra-address-map", reachable); err != nil {
			return nil, err
		}
		m[ip.String()] = withPort(reachable)
	}
	return m, nil
}

func (m addressMap) of(host *gocql.HostInfo) string {
	return cmp.Or(m[host.ConnectAddress().String()], m[host.HostID()], host.ConnectAddressAndPort())
}

// keepContact holds a lone node to the address at which it was found, if it announces another. The
// driver would move to that one after the first broken connection.
func (m addressMap) keepContact(contacts []string, members []*gocql.HostInfo) {
	if len(contacts) == 1 && len(members) == 1 && !members[0].ConnectAddress().Equal(members[0].RPCAddress()) {
		m[members[0].HostID()] = withPort(contacts[0])
	}
}
