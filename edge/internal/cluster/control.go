package cluster

import (
	"context"
	"net/http"
	"slices"
	"time"

	"hopring/edge/internal/peer"
	"hopring/internal/membership"
	"hopring/internal/wire"
	"hopring/ring"
)

// An order is an operator's command to one member. It has one field set.
type order struct {
	Drain  bool   `json:"drain,omitempty"`
	Weight int    `json:"weight,omitempty"`
	Forget string `json:"forget,omitempty"`
}

func (c *Cluster) serveControl(ctx context.Context, o order) (struct{}, error) {
	var err error
	switch {
	case o.Drain:
		c.cfg.Drain()
		// So that the next status already shows it.
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		c.await(ctx, func(v *view) bool { return v.self.Target == 0 })
	case o.Forget != "":
		// The news of a death takes a moment to reach everyone.
		ctx, cancel := context.WithTimeout(ctx, callTimeout/2)
		defer cancel()
		c.await(ctx, func(v *view) bool { return v.clients[o.Forget] == nil })
		c.list.Forget(o.Forget)
	default:
		if err = (ring.Member{Name: c.cfg.Name, Weight: o.Weight}).Validate(); err != nil {
			break
		}
		c.list.Update(func(self *membership.Member) {
			if self.Target != 0 && self.Target != o.Weight {
				self.Target, self.Since = o.Weight, time.Now().UnixMilli()
			}
		})
	}
	return struct{}{}, err
}

func (v *view) find(name string) (membership.Member, error) {
	m, ok := v.member(name)
	if !ok {
		return m, wire.Problemf(http.StatusNotFound, "the ring has no living member named %.128q", name)
	}
	return m, nil
}

// send gives a member an order, and takes in what came of it.
func (c *Cluster) send(m membership.Member, o order) error {
	if _, err := call[struct{}](c.to(m.Name), peer.Control, o); err != nil {
		p := wire.Problemf(http.StatusServiceUnavailable, "%s did not take the order: %v", m.Name, err)
		p.RetryAfter = time.Second
		return p
	}
	_ = c.meet(c.to(m.Name), m.Addr) // gossip brings the same news a little later
	return nil
}

// Drain makes a member leave and exit. It refuses the last active member, unless forced.
func (c *Cluster) Drain(name string, force bool) error {
	v := c.refresh()
	m, err := v.find(name)
	if err != nil {
		return err
	}
	others := slices.ContainsFunc(v.members, func(other membership.Member) bool {
		return other.Name != name && other.State() == wire.StateActive && !v.silent(other.Name)
	})
	if !others && !force && m.State() == wire.StateActive {
		return wire.Problemf(http.StatusConflict, "%s is the last active member, and no link would redirect without it; add a node first, or use --force", name)
	}
	return c.send(m, order{Drain: true})
}

// SetWeight starts a member on its way to a new weight.
func (c *Cluster) SetWeight(name string, weight int) error {
	m, err := c.refresh().find(name)
	if err != nil {
		return err
	}
	if err := (ring.Member{Name: name, Weight: weight}).Validate(); err != nil {
		return wire.Invalidf("weight", "%v", err)
	}
	if m.State() == wire.StateLeaving {
		return wire.Problemf(http.StatusConflict, "%s is leaving", name)
	}
	return c.send(m, order{Weight: weight})
}

// Forget removes a dead member from every node's list. If the member has only just gone silent,
// it waits until gossip agrees that it is dead.
func (c *Cluster) Forget(ctx context.Context, name string) error {
	v := c.refresh()
	_, alive := v.member(name)
	if alive {
		_, err := call[wire.RingReport](c.to(name), peer.Status, nil)
		if err == nil || !c.await(ctx, func(v *view) bool { return v.clients[name] == nil }) {
			return wire.Problemf(http.StatusConflict, "%s is alive; use 'hopring ring drain' to remove it", name)
		}
	} else if !slices.ContainsFunc(c.list.Dead(), func(m membership.Member) bool { return m.Name == name }) {
		return wire.Problemf(http.StatusNotFound, "%s knows no member named %.128q", v.self.Name, name)
	}
	each(c.refresh().members, func(_ int, m membership.Member) {
		if _, err := call[struct{}](c.to(m.Name), peer.Control, order{Forget: name}); err != nil {
			c.log.Warn("a member was not told to forget another", "member", m.Name, "error", err)
		}
	})
	return nil
}
