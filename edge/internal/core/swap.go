package core

import (
	"context"
	"errors"

	"hopring/store"
)

var (
	errOvertaken = errors.New("other edits keep coming first")
	// ErrRaced means that a rival edit has hidden whether this one took effect before it.
	ErrRaced = errors.New("another edit of the link or domain came at the same time, and this one may or may not have taken effect")
)

// untilFirst repeats an edit, from its read on, while rivals overtake it.
func (c *Core) untilFirst(ctx context.Context, edit func() error) (final error) {
	if err := c.retry(ctx, func() error {
		if final = edit(); errors.Is(final, errOvertaken) {
			return final
		}
		return nil
	}); err != nil {
		return err
	}
	return final
}

// swap retries a conditional write with its nonce until its outcome is known (rule 12). It returns nil
// once a quorum holds the version, which confirm waits for, and errOvertaken only if it never took effect.
func (c *Core) swap(ctx context.Context, nonce store.Nonce, version int64, write func() (store.Outcome, error), confirm func() error) error {
	var outcome store.Outcome
	tries := 0
	err := c.retry(ctx, func() (err error) {
		tries++
		outcome, err = write()
		return err
	})
	switch {
	case err != nil || outcome.Applied:
		return err
	case outcome.Nonce == nonce:
		return confirm()
	case tries > 1 && outcome.Version > version:
		// An earlier try may have won and been overwritten. Going again could apply it twice.
		return ErrRaced
	}
	return errOvertaken
}
