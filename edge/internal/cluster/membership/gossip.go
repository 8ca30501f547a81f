package membership

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"time"

	"github.com/hashicorp/memberlist"

	"hopring/ring"
)

// leaveTimeout bounds the wait for a farewell to spread. Whoever misses it finds out by probing.
const leaveTimeout = time.Second

// Config says how to gossip.
type Config struct {
	Bind netip.AddrPort
	// Advertise is optional. Without it, a wildcard Bind gives the first private address.
	Advertise netip.AddrPort
	// Keys are AES keys. The first encrypts, and any of them may decrypt.
	Keys [][]byte
	// Label keeps rings apart that share a key.
	Label string
	Log   *slog.Logger
}

// Gossip opens the gossip port. Call it before the list is shared.
func (l *List) Gossip(cfg Config) error {
	keyring, err := memberlist.NewKeyring(cfg.Keys, cfg.Keys[0])
	if err != nil {
		return err
	}
	c := memberlist.DefaultLANConfig()
	c.Name, c.Label, c.Keyring = l.self.Name, cfg.Label, keyring
	c.BindAddr, c.BindPort = cfg.Bind.Addr().String(), int(cfg.Bind.Port())
	if cfg.Advertise.IsValid() {
		c.AdvertiseAddr, c.AdvertisePort = cfg.Advertise.Addr().String(), int(cfg.Advertise.Port())
	}
	c.Delegate, c.Events, c.Alive = delegate{l}, delegate{l}, delegate{l}
	c.Logger = slog.NewLogLogger(cfg.Log.Handler(), slog.LevelDebug)
	c.TCPTimeout = 3 * time.Second
	c.GossipInterval = 100 * time.Millisecond
	c.PushPullInterval = 10 * time.Second
	// Without this, a node that comes back at a new address is ignored.
	c.DeadNodeReclaimTime = time.Nanosecond
	// A compressor for every packet costs more than these few bytes do.
	c.EnableCompression = false

	if l.gossip, err = memberlist.Create(c); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.self.Addr = addrOf(l.gossip.LocalNode())
	return nil
}

// Sync swaps lists with the node at addr, which joins their rings if they are apart.
func (l *List) Sync(addr netip.AddrPort) error {
	if _, err := l.gossip.Join([]string{addr.String()}); err != nil {
		return fmt.Errorf("gossip: %w", errors.Unwrap(err))
	}
	return nil
}

// Leave tells the others that this node is gone.
func (l *List) Leave() {
	if l.gossip != nil {
		_ = l.gossip.Leave(leaveTimeout)
	}
}

// Close stops gossiping. Without Leave, the others take this node for dead.
func (l *List) Close() {
	if l.gossip != nil {
		_ = l.gossip.Shutdown()
	}
}

func addrOf(n *memberlist.Node) netip.AddrPort {
	ip, _ := netip.AddrFromSlice(n.Addr)
	return netip.AddrPortFrom(ip.Unmap(), n.Port)
}

func decode(n *memberlist.Node) (Member, error) {
	var m Member
	if err := json.Unmarshal(n.Meta, &m); err != nil {
		return m, err
	}
	m.Name, m.Addr = n.Name, addrOf(n)
	return m, m.validate()
}

func (m Member) validate() error {
	if min(m.Weight, m.Target) < 0 {
		return errors.New("a weight is negative")
	}
	return ring.Member{Name: m.Name, Weight: max(m.Weight, m.Target, 1)}.Validate()
}

// delegate is called under memberlist's lock, so it only touches the List.
type delegate struct{ list *List }

func (d delegate) NodeMeta(int) []byte {
	self := d.list.Self()
	self.Name, self.Addr = "", netip.AddrPort{} // memberlist carries these itself
	// The version is only shown, so it gives way to the features.
	for length := 48; ; length /= 2 {
		self.Version = fmt.Sprintf("%.*s", length, self.Version)
		if meta, _ := json.Marshal(self); len(meta) <= memberlist.MetaMaxSize || length == 0 {
			return meta
		}
	}
}

func (delegate) NotifyAlive(n *memberlist.Node) error {
	_, err := decode(n)
	return err
}

func (d delegate) NotifyJoin(n *memberlist.Node) {
	if m, err := decode(n); err == nil {
		d.list.arrive(m)
	}
}

func (d delegate) NotifyUpdate(n *memberlist.Node) { d.NotifyJoin(n) }
func (d delegate) NotifyLeave(n *memberlist.Node)  { d.list.depart(n.Name) }

func (delegate) NotifyMsg([]byte)                {}
func (delegate) GetBroadcasts(_, _ int) [][]byte { return nil }
func (delegate) LocalState(bool) []byte          { return nil }
func (delegate) MergeRemoteState([]byte, bool)   {}
