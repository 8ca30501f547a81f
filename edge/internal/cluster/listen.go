package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"hopring/edge/internal/cluster/membership"
	"hopring/edge/internal/cluster/peer"
)

const resolveTimeout = 3 * time.Second

// A seed is an address from --join. Its host may stand for many nodes.
type seed struct {
	host string
	port uint16
}

// parseSeed takes HOST:PORT, or HOST alone where there is a usual port.
func parseSeed(text string, usual uint16) (seed, error) {
	text = strings.TrimSpace(text)
	host, digits, err := net.SplitHostPort(text)
	if _, notIP := netip.ParseAddr(text); err != nil && usual != 0 && (notIP == nil || !strings.Contains(text, ":")) {
		host, digits, err = text, strconv.Itoa(int(usual)), nil
	}
	port, badPort := strconv.ParseUint(digits, 10, 16)
	if err != nil || badPort != nil || port == math.MaxUint16 || text == "" {
		return seed{}, fmt.Errorf("%q is not HOST:PORT with a port below 65535", text)
	}
	return seed{host, uint16(port)}, nil
}

// resolve returns at least one address, those of IPv4 first.
func (s seed) resolve(ctx context.Context) ([]netip.AddrPort, error) {
	if s.host == "" {
		return []netip.AddrPort{netip.AddrPortFrom(netip.IPv4Unspecified(), s.port)}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", s.host)
	var v4, v6 []netip.AddrPort
	for _, ip := range ips {
		if addr := netip.AddrPortFrom(ip.Unmap(), s.port); addr.Addr().Is4() {
			v4 = append(v4, addr)
		} else {
			v6 = append(v6, addr)
		}
	}
	return append(v4, v6...), err
}

func ownAddress(text string, usual uint16) (netip.AddrPort, error) {
	s, err := parseSeed(text, usual)
	if err != nil {
		return netip.AddrPort{}, err
	}
	addrs, err := s.resolve(context.Background())
	if err != nil {
		return netip.AddrPort{}, err
	}
	if addrs[0].Addr().IsUnspecified() {
		// The only wildcard that memberlist knows. Go listens on IPv6 for it too.
		return netip.AddrPortFrom(netip.IPv4Unspecified(), s.port), nil
	}
	return addrs[0], nil
}

// listen opens the gossip port and the peer port above it.
func (c *Cluster) listen() error {
	bind, err := ownAddress(c.cfg.Listen, 0)
	if err != nil {
		return fmt.Errorf("--cluster-listen: %w", err)
	}
	gossip := membership.Config{Bind: bind, Label: c.cfg.StoreID, Log: c.log}
	for _, k := range c.cfg.Keys {
		gossip.Keys = append(gossip.Keys, k.Gossip)
	}
	if c.cfg.Advertise != "" {
		gossip.Advertise, err = ownAddress(c.cfg.Advertise, bind.Port())
		if err == nil && (gossip.Advertise.Addr().IsUnspecified() || gossip.Advertise.Port() == 0) {
			err = errors.New("it must be an address at which other nodes reach this one")
		}
		if err != nil {
			return fmt.Errorf("--advertise: %w", err)
		}
	}
	for _, text := range c.cfg.Join {
		s, err := parseSeed(text, bind.Port())
		if err != nil || s.host == "" || s.port == 0 {
			return fmt.Errorf("--join: %q is not the HOST:PORT of a node's --cluster-listen", text)
		}
		c.seeds = append(c.seeds, s)
	}

	// With port 0, the port below the free one may be taken.
	for tries := 0; ; tries++ {
		if err = c.openPorts(gossip); err == nil {
			break
		} else if bind.Port() != 0 || tries == 20 {
			return err
		}
	}
	c.transport, err = peer.NewTransport(peer.Config{Name: c.cfg.Name, StoreID: c.cfg.StoreID, Features: c.cfg.Features, Keys: c.cfg.Keys, Log: c.log})
	if err != nil {
		c.list.Close()
		_ = c.listener.Close()
	}
	return err
}

func (c *Cluster) openPorts(gossip membership.Config) (err error) {
	addr := gossip.Bind.String()
	if gossip.Bind.Port() != 0 {
		addr = membership.PeerAddr(gossip.Bind)
	}
	if c.listener, err = new(net.ListenConfig).Listen(context.Background(), "tcp", addr); err != nil {
		return fmt.Errorf("--cluster-listen also takes the port above it, for peer lookups: %w", err)
	}
	gossip.Bind = netip.AddrPortFrom(gossip.Bind.Addr(), c.listener.Addr().(*net.TCPAddr).AddrPort().Port()-1)
	if err := c.list.Gossip(gossip); err != nil {
		_ = c.listener.Close()
		return fmt.Errorf("--cluster-listen, --advertise: %w", err)
	}
	return nil
}
