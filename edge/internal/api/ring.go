package api

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"golang.org/x/text/unicode/norm"

	"hopring/edge/internal/cluster"
	"hopring/internal/ringplan"
	"hopring/internal/wire"
)

// forgetTimeout covers the time that gossip takes to declare a member dead.
const forgetTimeout = 45 * time.Second

type ringRoutes struct {
	*Server
	ring *cluster.Cluster
}

// MountRing adds the routes that show and steer the ring.
func (s *Server) MountRing(ring *cluster.Cluster) {
	h := ringRoutes{s, ring}
	s.gate.Ring, s.regionsAway = ring, ring.Away
	s.add(
		route{method: http.MethodGet, path: "/api/v1/ring", class: ClassAdmin, query: []string{"owners"}, handle: h.status},
		route{method: http.MethodGet, path: "/api/v1/ring/owner/{code}", class: ClassAdmin, handle: h.owner},
		route{method: http.MethodPost, path: "/api/v1/ring/plan", class: ClassAdmin, query: []string{"owners"}, handle: h.plan},
		route{method: http.MethodPost, path: "/api/v1/ring/members/{name}/drain", class: ClassAdmin, query: []string{"force"}, handle: h.drain},
		route{method: http.MethodPut, path: "/api/v1/ring/members/{name}/weight", class: ClassAdmin, handle: h.weight},
		route{method: http.MethodDelete, path: "/api/v1/ring/members/{name}", class: ClassAdmin, timeout: forgetTimeout, handle: h.forget},
	)
}

func switchedOn(r *Request, name string) (bool, error) {
	if r.query(name) == "" {
		return false, nil
	}
	on, err := strconv.ParseBool(r.query(name))
	if err != nil {
		return false, wire.Invalidf(name, "must be true or false")
	}
	return on, nil
}

func (h ringRoutes) status(r *Request) error {
	owners, err := switchedOn(r, "owners")
	if err != nil {
		return err
	}
	status := h.ring.Status()
	status.Features = h.describeFeatures(r.Ctx, h.ring)
	if !owners {
		status.Owners = nil
	}
	return r.reply(http.StatusOK, status)
}

func (h ringRoutes) owner(r *Request) error {
	return r.reply(http.StatusOK, h.ring.Locate(norm.NFC.String(r.param("code"))))
}

func (h ringRoutes) plan(r *Request) error {
	owners, err := switchedOn(r, "owners")
	if err != nil {
		return err
	}
	var change wire.RingChange
	if err := r.decode(&change); err != nil {
		return err
	}
	// The plan starts from the members that hold slots now.
	members := slices.DeleteFunc(h.ring.Status().Members, func(m wire.RingMember) bool { return m.Slots == 0 })
	plan, err := ringplan.Plan(members, change)
	if err != nil {
		return wire.Problemf(http.StatusBadRequest, "%.400s", err)
	}
	if !owners {
		plan.Owners = nil
	}
	return r.reply(http.StatusOK, plan)
}

func (h ringRoutes) drain(r *Request) error {
	force, err := switchedOn(r, "force")
	if err != nil {
		return err
	}
	r.HTTP.SetStatusCode(http.StatusAccepted)
	detail := ""
	if force {
		detail = "forced"
	}
	return h.audit(r, ringProblem(h.ring.Drain(r.param("name"), force)), "ring.drain", r.param("name"), detail)
}

func (h ringRoutes) weight(r *Request) error {
	var in wire.RingWeight
	if err := r.decode(&in); err != nil {
		return err
	}
	r.HTTP.SetStatusCode(http.StatusAccepted)
	return h.audit(r, ringProblem(h.ring.SetWeight(r.param("name"), in.Weight)), "ring.weight", r.param("name"), fmt.Sprint("to ", in.Weight))
}

func (h ringRoutes) forget(r *Request) error {
	if err := h.audit(r, ringProblem(h.ring.Forget(r.Ctx, r.param("name"))), "ring.forget", r.param("name"), ""); err != nil {
		return err
	}
	return r.noContent()
}

// ringProblem gives a refusal by the ring its status.
func ringProblem(err error) error {
	refusal, ok := errors.AsType[*cluster.Refusal](err)
	if !ok {
		return err
	}
	switch refusal.Reason {
	case cluster.NoSuchMember:
		return wire.Problemf(http.StatusNotFound, "%v", err)
	case cluster.WrongState:
		return wire.Problemf(http.StatusConflict, "%v", err)
	case cluster.BadWeight:
		return invalid("weight", err)
	}
	return wire.Problemf(http.StatusServiceUnavailable, "%v", err)
}
