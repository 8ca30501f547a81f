package cluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"hopring/internal/retry"

	"golang.org/x/time/rate"

	"hopring/edge/internal/cluster/membership"
	"hopring/edge/internal/cluster/peer"
)

const (
	// knockInterval is how often a node tries seeds and members that it has lost.
	knockInterval = 400 * time.Millisecond
	// foundingDelay lets a ring find a seed that has restarted before the seed starts one of its own.
	foundingDelay = 2 * knockInterval
	// maxKnocks bounds the seeds of one round. Each costs a handshake, and in an overloaded ring,
	// where many seem lost, handshakes with all of them would keep it overloaded.
	maxKnocks = 4
)

var (
	errSelf        = errors.New("it is this node")
	errUnheard     = errors.New("it has yet to hear of this node")
	errPredecessor = errors.New("the ring has yet to notice the death of an earlier node with this name")
)

// meeting answers a member that describes itself.
type meeting struct {
	Self membership.Member `json:"self"`
	// Holder is the living member that has the caller's name, if there is one.
	Holder membership.Member `json:"holder"`
	// Region is empty from a node without --regions.
	Region string `json:"region,omitempty"`
}

func (c *Cluster) serveMeet(_ context.Context, caller membership.Member) (meeting, error) {
	c.list.Hear(caller)
	v := c.refresh()
	holder, _ := v.member(caller.Name)
	return meeting{Self: v.self, Holder: holder, Region: c.cfg.Region}, nil
}

// at returns a line to an address that need not be a member's.
func (c *Cluster) at(addr netip.AddrPort) line {
	return func(kind peer.Kind, request []byte) ([]byte, error) {
		return c.transport.Ask(c.ctx, membership.PeerAddr(addr), kind, request)
	}
}

// meet succeeds if the node at addr and this one know each other as they now are, and otherwise
// works towards that. It asks on the peer port first, because gossip could not say why it refuses
// a node, and would spread a second node's claim to a name.
func (c *Cluster) meet(send line, addr netip.AddrPort) error {
	self := c.list.Self()
	reply, err := call[meeting](send, peer.Meet, self)
	if err != nil {
		return err
	}
	if reply.Self.Boot == self.Boot {
		return errSelf
	}
	if reply.Region != c.cfg.Region && reply.Region != "" && c.cfg.Region != "" {
		return fmt.Errorf("%w: it is in region %s, and each region has a ring of its own; check --join and --regions", peer.ErrRefused, reply.Region)
	}
	holder := reply.Holder
	if holder.Name != "" && holder.Boot != self.Boot && holder.Addr != self.Addr {
		if rival, err := call[meeting](c.at(holder.Addr), peer.Meet, self); err == nil && rival.Self.Name == self.Name && rival.Self.Boot != self.Boot {
			return fmt.Errorf("%w: the name %q is in use by the node at %s; give this one another --name", peer.ErrRefused, self.Name, holder.Addr)
		}
		return errPredecessor
	}
	c.list.Hear(reply.Self)
	if known, _ := c.refresh().member(reply.Self.Name); holder.Boot == self.Boot && known.Boot == reply.Self.Boot {
		return nil
	}
	if err := c.list.Sync(addr); err != nil {
		return err
	}
	return errUnheard
}

// enter tries the seeds until this node is in a ring, or may start one. It reports false if that
// will never be.
func (c *Cluster) enter() bool {
	began := time.Now()
	complain := rate.Sometimes{Interval: 10 * time.Second}
	for range (retry.Backoff{First: 50 * time.Millisecond, Max: knockInterval}).Attempts(c.ctx) {
		if c.list.Self().Target == 0 {
			return true
		}
		addrs, obstacle := c.resolveSeeds()
		addrs = sample(addrs, 2*maxKnocks)
		results := make([]error, len(addrs))
		each(addrs, func(i int, addr netip.AddrPort) {
			if err := c.meetSeed(addr); err != nil {
				results[i] = fmt.Errorf("cannot join %s: %w", addr, err)
			}
		})
		find := func(target error) error {
			if i := slices.IndexFunc(results, func(err error) bool { return errors.Is(err, target) }); i >= 0 {
				return results[i]
			}
			return nil
		}

		switch {
		case slices.Contains(results, nil) || find(errUnheard) != nil:
			return true
		case find(errPredecessor) != nil:
			complain.Do(func() { c.log.Info("waiting to join", "reason", find(errPredecessor)) })
		case find(peer.ErrRefused) != nil:
			c.refuse(find(peer.ErrRefused))
			return false
		case len(c.refresh().members) > 1: // a ring has found this node
			return true
		case len(c.cfg.Join) == 0 || find(errSelf) != nil:
			if time.Since(began) > foundingDelay {
				return true
			}
		default:
			complain.Do(func() {
				c.log.Warn("no node in --join answers; trying again", "error", errors.Join(append(results, obstacle)...))
			})
		}
	}
	return false
}

func sample[T any](items []T, n int) []T {
	rand.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items[:min(n, len(items))]
}

func (c *Cluster) refuse(err error) {
	select {
	case c.refused <- err:
	default:
	}
}

// announce returns once every peer that answers has taken in this node's present description.
func (c *Cluster) announce() {
	ctx, cancel := context.WithTimeout(c.ctx, 2*callTimeout)
	defer cancel()
	told := map[uint64]bool{c.list.Self().Boot: true}
	for ctx.Err() == nil {
		// Each round may bring news of more members.
		untold := slices.DeleteFunc(slices.Clone(c.refresh().members), func(m membership.Member) bool { return told[m.Boot] })
		if len(untold) == 0 {
			return
		}
		each(untold, func(_ int, m membership.Member) {
			err := c.meet(c.patiently(ctx, m.Name), m.Addr)
			for (errors.Is(err, errUnheard) || errors.Is(err, errPredecessor)) && retry.Sleep(ctx, 100*time.Millisecond) {
				err = c.meet(c.patiently(ctx, m.Name), m.Addr)
			}
			if errors.Is(err, peer.ErrRefused) && !closed(c.joined) {
				c.refuse(err)
			}
		})
		for _, m := range untold {
			told[m.Boot] = true
		}
	}
}
