package cassandra

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gocql/gocql"

	"hopring/internal/region"
)

// sent returns the levels that a read tries. With lost, a region is silent.
func sent(ctx context.Context, s *Store, level gocql.Consistency, lost bool) (levels []gocql.Consistency, err error) {
	err = s.reading(ctx, level, func(ctx context.Context, level gocql.Consistency) error {
		if levels = append(levels, level); lost && level == gocql.EachQuorum {
			<-ctx.Done()
		}
		return ctx.Err()
	})
	return levels, err
}

func TestOneRegionNeverWaitsForAStandby(t *testing.T) {
	for _, level := range []gocql.Consistency{gocql.Quorum, gocql.EachQuorum, serial, allThatAnswer} {
		for reach := region.Usual; reach <= region.Everywhere; reach++ {
			if got, _ := sent(region.Within(t.Context(), reach), new(Store), level, false); len(got) != 1 || isWide(got[0]) {
				t.Errorf("%v with reach %d is sent as %v", level, reach, got)
			}
		}
	}
}

func TestAReadThatCanDoWithoutARegionWaitsForItOnlyNowAndThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := new(Store)
		s.regional.Store(true)
		expect := func(lost bool, want ...gocql.Consistency) {
			t.Helper()
			ctx, fellShort := region.Watch(t.Context())
			if got, err := sent(ctx, s, allThatAnswer, lost); err != nil || !slices.Equal(got, want) || fellShort() != slices.Contains(want, gocql.Quorum) {
				t.Errorf("got %v (%v), short: %t; want %v", got, err, fellShort(), want)
			}
		}
		expect(false, gocql.EachQuorum)
		expect(true, gocql.EachQuorum, gocql.Quorum)
		expect(true, gocql.Quorum)
		whole, cancel := context.WithTimeout(region.Within(t.Context(), region.Everywhere), time.Minute)
		defer cancel()
		if _, err := sent(whole, s, allThatAnswer, true); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a read that needs every region gave %v", err)
		}
		expect(false, gocql.EachQuorum)
	})
}

func TestRule24WideStatementsLeaveTheLocalPaceAlone(t *testing.T) {
	s, host := &Store{router: newRouter()}, new(gocql.HostInfo)
	wide, pace := s.paced(t.Context(), gocql.Quorum)
	for range 100 {
		s.router.observe(wide, host, 80*time.Millisecond, nil)
	}
	s.router.observe(wide, host, 100*time.Millisecond, context.Canceled)
	if _, local := s.paced(t.Context(), gocql.LocalQuorum); local.Delay() != minPatience || pace.Delay() < 300*time.Millisecond || !s.router.worthTrying(host, false) {
		t.Errorf("the delays are %s and %s, and the silent hosts %v", local.Delay(), pace.Delay(), s.router.silent)
	}
}
