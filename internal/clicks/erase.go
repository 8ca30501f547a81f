package clicks

import "context"

// MaxErased bounds the links of one erasure.
const MaxErased = 100_000

// An Eraser removes links' stored clicks for good. Both kinds of Reader are one.
type Eraser interface {
	// Erase takes one step of a few seconds. Call it with the same keys, at any node and about once a
	// second, until it is done. That may take minutes, and after an error or a crash it goes on where
	// it stopped.
	//
	// Done means that none of the clicks are left which were stored when the first call began. So
	// stop the links first, and let the nodes flush, which takes 15 s by default.
	//
	// An erasure may rewrite all statistics, however few its links. So give it as many as there are,
	// up to MaxErased.
	Erase(ctx context.Context, keys []string) (done bool, err error)
}
