package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"hopring/internal/retry"

	"hopring/edge/internal/cluster/peer"
)

const (
	// callTimeout bounds a call that steers the ring. A Pull may wait behind many others.
	callTimeout = 5 * time.Second
	pullTimeout = 30 * time.Second
	// A hand-over goes on without a member that is silent for longer than shortSilence.
	shortSilence = 4 * time.Second
)

// Calls that steer the ring are rare and must survive upgrades, so they are JSON.
func jsonHandler[In, Out any](serve func(context.Context, In) (Out, error)) peer.Handler {
	return peer.Handler{Serve: func(ctx context.Context, request, _ []byte) ([]byte, error) {
		var in In
		if err := json.Unmarshal(request, &in); err != nil {
			return nil, err
		}
		out, err := serve(ctx, in)
		if err != nil {
			return nil, err
		}
		return json.Marshal(out)
	}}
}

// A line carries a call to one node.
type line func(kind peer.Kind, request []byte) ([]byte, error)

// to returns the line to a member, which may be this node.
func (c *Cluster) to(name string) line {
	return func(kind peer.Kind, request []byte) ([]byte, error) {
		if name == c.cfg.Name {
			return c.handlers[kind].Serve(c.ctx, request, nil)
		}
		client, ok := c.view.Load().clients[name]
		if !ok {
			return nil, peer.ErrSilent
		}
		if kind == peer.Pull {
			return client.Call(kind, request, nil, pullTimeout)
		}
		return client.Call(kind, request, nil, callTimeout)
	}
}

// patiently is like to, but sits out a short silence, as of a busy machine. Its calls may arrive twice.
func (c *Cluster) patiently(ctx context.Context, name string) line {
	return func(kind peer.Kind, request []byte) ([]byte, error) {
		for {
			reply, err := c.to(name)(kind, request)
			if !errors.Is(err, peer.ErrSilent) || c.view.Load().lost(name) || !retry.Sleep(ctx, 50*time.Millisecond) {
				return reply, err
			}
		}
	}
}

func call[Out any](send line, kind peer.Kind, in any) (out Out, err error) {
	data, err := json.Marshal(in)
	if err == nil {
		data, err = send(kind, data)
	}
	if err == nil {
		err = json.Unmarshal(data, &out)
	}
	return out, err
}
