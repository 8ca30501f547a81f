package cassandra

import (
	"context"
	"time"

	"github.com/gocql/gocql"

	"hopring/internal/region"
)

// Statements name the level that they need among several regions. With one, all of them are local,
// so that a standby datacenter is never waited for.
const (
	serial = gocql.Consistency(gocql.Serial)
	// allThatAnswer is for what regions write locally, and others must read even after a cut that
	// outlasted the hints. It is EACH_QUORUM, or QUORUM while a region is away.
	allThatAnswer gocql.Consistency = 0xffff
)

const (
	// regionPatience is how long a read that can do without a region waits for it.
	regionPatience = 2 * time.Second
	// awayFor is how long such reads then do not ask.
	awayFor = 5 * time.Second
)

func isWide(level gocql.Consistency) bool {
	return level == gocql.Quorum || level == gocql.EachQuorum || level == serial || level == allThatAnswer
}

// level is the one that a statement is sent with.
func (s *Store) level(level gocql.Consistency) gocql.Consistency {
	switch {
	case !isWide(level) || s.regional.Load():
		return level
	case level == serial:
		return gocql.Consistency(gocql.LocalSerial)
	}
	return gocql.LocalQuorum
}

// paced returns the context and the policy for a statement that is sent with a level.
func (s *Store) paced(ctx context.Context, level gocql.Consistency) (context.Context, *pace) {
	if isWide(level) {
		return context.WithValue(ctx, wideKey{}, true), &s.router.wide
	}
	return ctx, &s.router.local
}

// reading runs one read with the level that it is to have, or with two in turn.
func (s *Store) reading(ctx context.Context, level gocql.Consistency, read func(context.Context, gocql.Consistency) error) error {
	if level = s.level(level); !isWide(level) || level == serial {
		return read(ctx, level)
	}
	switch region.ReachOf(ctx) {
	case region.Local:
		level = gocql.LocalQuorum
	case region.Majority:
		level = gocql.Quorum
	case region.Everywhere:
		level = gocql.EachQuorum
	case region.Answering:
		level = allThatAnswer
	}
	if level != allThatAnswer {
		return read(ctx, level)
	}
	if missed := s.missedRegion.Load(); missed == nil || time.Since(*missed) > awayFor {
		patient, cancel := context.WithTimeout(ctx, regionPatience)
		defer cancel()
		if err := read(patient, gocql.EachQuorum); err == nil || ctx.Err() != nil {
			return err
		}
		s.missedRegion.Store(new(time.Now()))
	}
	region.FallShort(ctx)
	return read(ctx, gocql.Quorum)
}

// writeLevel is that of a list's writes, and of the reads that they need.
func (s *Store) writeLevel(list string) gocql.Consistency {
	if isTagList(list) {
		return s.indexW
	}
	return s.w
}

// listLevel is R, but a region's own lists may lack other regions' links.
func (s *Store) listLevel() gocql.Consistency {
	if s.regional.Load() {
		return allThatAnswer
	}
	return s.r
}
