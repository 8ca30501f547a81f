package cluster

import (
	"context"
	"encoding/json"
	"time"

	"hopring/edge/internal/peer"
)

// callTimeout bounds the calls that steer a ring, none of which waits for long.
const callTimeout = 5 * time.Second

// Those calls are rare and must survive upgrades, so they are JSON.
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
		return client.Call(kind, request, nil, callTimeout)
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
