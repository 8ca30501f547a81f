// Package fair shares bounded capacity between clients. A context says whose work it carries, so
// code that only passes its context on is held to that client's share.
package fair

import "context"

// A Client is whom work is done for. The zero Client is the node itself.
type Client struct {
	// ID is that of an API key. Callers without a key share one.
	ID    string
	Admin bool
	// Bulk marks the many steps of one request, such as a batch. They have a share apart, so that
	// the key's single requests do not wait behind them.
	Bulk bool
	// Urgent marks an admin's edits of many links, which may be ending an abuse.
	Urgent bool
}

type (
	clientKey struct{}
	stepsKey  struct{}
)

// As returns a context whose work is the client's.
func As(ctx context.Context, c Client) context.Context { return context.WithValue(ctx, clientKey{}, c) }

// ClientOf returns whose work ctx carries.
func ClientOf(ctx context.Context) Client {
	c, _ := ctx.Value(clientKey{}).(Client)
	return c
}

// InBulk returns a context for the many steps of one request, each of which takes a turn in q.
func InBulk(ctx context.Context, q *Queue) context.Context {
	c := ClientOf(ctx)
	c.Bulk = true
	return context.WithValue(As(ctx, c), stepsKey{}, q)
}

// Step waits for the turn of one step, if ctx is from InBulk. A store calls it for each statement
// that it runs beside others for one call, so that the call is charged by its size.
func Step(ctx context.Context) (leave func(), err error) {
	if q, ok := ctx.Value(stepsKey{}).(*Queue); ok {
		return q.Enter(ctx, 1)
	}
	return func() {}, nil
}
