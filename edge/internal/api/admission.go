package api

import (
	"cmp"
	"context"
	"time"

	"hopring/internal/fair"
)

// A load is how much a route's requests can ask of the node. Core shares out the store, statement
// by statement. What is shared out here is memory and CPU, request by request.
type load int

const (
	// heavy requests may read many links, or compute for long. It is the zero value, so that a
	// forgotten field bounds a route.
	heavy load = iota
	// light requests concern one link or one record, or see to their own bounds.
	light
	// upload requests have a large body.
	upload
)

const (
	// userPatience is how long a user's request waits for its key's earlier ones, before it gets 429.
	// Refusing at once would only bring a flood back sooner.
	userPatience = 6 * time.Second
	// A key's uploads may declare so many bytes together, which is well within what httpd allows all.
	userUploads, adminUploads = 16 << 20, 32 << 20
	maxUserExports            = 8
	// chunked is fasthttp's length for such a body.
	chunked   = -1
	unbounded = 1 << 40
)

// admission holds each key to a share of the node.
type admission struct {
	// answers and uploads are held until the answer is sent, as a slow client keeps it in memory.
	answers, uploads *fair.Queue
	// work is held while a heavy request is worked on. A user has one at a time, and so one core.
	work    *fair.Queue
	exports *fair.Queue
}

func newAdmission() admission {
	queue := func(width int, user, admin float64) *fair.Queue {
		return fair.New(width, func(c fair.Client, _ int) fair.Terms {
			if c.Admin {
				return fair.Terms{Share: admin}
			}
			return fair.Terms{Share: user, Patience: userPatience}
		})
	}
	return admission{
		answers: queue(256, 4, 64),
		uploads: queue(unbounded, userUploads, adminUploads),
		work:    queue(64, 1, 32),
		// Admins' exports are bounded by core's lane for scans.
		exports: fair.New(maxUserExports, func(fair.Client, int) fair.Terms { return fair.Terms{Share: maxUserExports / 4, Patience: time.Second} }),
	}
}

// admit waits for the request's places among its key's.
func (a admission) admit(r *Request, rt route) error {
	size, limit := r.HTTP.Request.Header.ContentLength(), cmp.Or(rt.maxBody, defaultMaxBody)
	if size == chunked || size > limit {
		size = limit
	}
	if rt.load == upload && r.admin() {
		size = max(size, adminUploads/16)
	} else if rt.load == upload {
		size = max(size, userUploads/2) // with more than two batches at once, none might finish in time
	}
	if size > smallBody {
		if err := r.hold(a.uploads, size); err != nil {
			return err
		}
	}
	if rt.load == heavy {
		return r.hold(a.answers, 1)
	}
	return nil
}

// hold takes a place until the answer is sent or the client has gone, which is when the server closes
// a request's user values.
func (r *Request) hold(queue *fair.Queue, cost int) error {
	leave, err := queue.Enter(r.Ctx, cost)
	if err == nil {
		r.HTTP.SetUserValue(queue, closer(leave))
	}
	return err
}

type closer func()

func (c closer) Close() error {
	c()
	return nil
}

// compute runs heavy work in its key's turn.
func (a admission) compute(ctx context.Context, work func() error) error {
	leave, err := a.work.Enter(ctx, 1)
	if err != nil {
		return err
	}
	defer leave()
	return work()
}
