package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"hopring/edge/internal/cluster/membership"
	"hopring/edge/internal/cluster/peer"
	"hopring/internal/wire"
	"hopring/ring"
)

// A Reason is why an operator's command was not carried out.
type Reason int

// The reasons.
const (
	NoSuchMember Reason = iota
	WrongState
	BadWeight
	NoAnswer
)

// A Refusal is the error of Drain, SetWeight and Forget. Its text is for the operator.
type Refusal struct {
	Reason Reason
	text   string
}

func (r *Refusal) Error() string { return r.text }

func refusef(reason Reason, format string, args ...any) error {
	return &Refusal{reason, fmt.Sprintf(format, args...)}
}

// An order is an operator's command to one member. It has one field set.
type order struct {
	Drain  bool   `json:"drain,omitempty"`
	Weight int    `json:"weight,omitempty"`
	Forget string `json:"forget,omitempty"`
}

// serveControl reports whether the order found anything to act on.
func (c *Cluster) serveControl(ctx context.Context, o order) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout/2)
	defer cancel()
	switch {
	case o.Drain:
		// A node that is ready must fail its readiness check first, and then calls Leave itself.
		if c.cfg.Drain(); !closed(c.joined) {
			c.aim(0)
		}
		c.await(ctx, func(v *view) bool { return v.self.Target == 0 })
	case o.Forget != "":
		// The news of a death takes a moment to reach everyone.
		c.await(ctx, func(v *view) bool { return v.clients[o.Forget] == nil })
		return c.list.Forget(o.Forget), nil
	default:
		if err := (ring.Member{Name: c.cfg.Name, Weight: o.Weight}).Validate(); err != nil {
			return false, err
		}
		c.aim(o.Weight)
	}
	return true, nil
}

func (c *Cluster) find(v *view, name string) (membership.Member, error) {
	m, ok := v.member(name)
	if !ok {
		return m, c.noSuchMember("the ring has no living member named %.128q", name)
	}
	return m, nil
}

func (c *Cluster) noSuchMember(format, name string) error {
	if c.cfg.Region != "" {
		return refusef(NoSuchMember, format+"; this is the ring of %s, so for a node of another region, ask there", name, c.cfg.Region)
	}
	return refusef(NoSuchMember, format, name)
}

// send gives a member an order, and takes in what came of it.
func (c *Cluster) send(m membership.Member, o order) error {
	if _, err := call[bool](c.patiently(c.ctx, m.Name), peer.Control, o); err != nil {
		return refusef(NoAnswer, "%s did not confirm the order, and may yet carry it out if it is only frozen or cut off: %v", m.Name, err)
	}
	_ = c.meet(c.to(m.Name), m.Addr) // gossip brings the same news a little later
	return nil
}

// Drain makes a member leave and exit. It refuses the last active member, unless forced.
func (c *Cluster) Drain(name string, force bool) error {
	v := c.refresh()
	m, err := c.find(v, name)
	if err != nil {
		return err
	}
	others := slices.ContainsFunc(v.members, func(other membership.Member) bool {
		return other.Name != name && other.State() == wire.StateActive && !v.silent(other.Name)
	})
	if !others && !force && m.State() == wire.StateActive {
		return refusef(WrongState, "%s is the last active member, and no link would redirect without it; add a node first, or use --force", name)
	}
	return c.send(m, order{Drain: true})
}

// SetWeight starts a member on its way to a new weight.
func (c *Cluster) SetWeight(name string, weight int) error {
	m, err := c.find(c.refresh(), name)
	if err != nil {
		return err
	}
	if err := (ring.Member{Name: name, Weight: weight}).Validate(); err != nil {
		return refusef(BadWeight, "%v", err)
	}
	if m.State() == wire.StateLeaving {
		return refusef(WrongState, "%s is leaving", name)
	}
	return c.send(m, order{Weight: weight})
}

// Forget removes a dead member from every node's list. If the member has only just gone silent,
// it waits until gossip agrees that it is dead.
func (c *Cluster) Forget(ctx context.Context, name string) error {
	if _, listed := c.refresh().member(name); listed {
		_, err := call[wire.RingReport](c.to(name), peer.Status, nil)
		if err == nil || !c.await(ctx, func(v *view) bool { return v.clients[name] == nil }) {
			return refusef(WrongState, "%s is alive; use 'hopring ring drain' to remove it", name)
		}
	}
	// A node that joined after the death never knew the member, though others do.
	var known atomic.Bool
	each(c.refresh().members, func(_ int, m membership.Member) {
		forgot, err := call[bool](c.patiently(ctx, m.Name), peer.Control, order{Forget: name})
		if err != nil {
			c.log.Warn("a member was not told to forget another", "member", m.Name, "error", err)
		} else if forgot {
			known.Store(true)
		}
	})
	if !known.Load() {
		return c.noSuchMember("the ring has no member named %.128q, dead or alive", name)
	}
	return nil
}
