package pipeline

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"hopring/internal/testkit/testclicks"
	"hopring/internal/testkit/testenv"
)

// testRetention gives each kind of table a click every ten days for 800 days, and one old month that
// is too large to drop.
func testRetention(t *testing.T, address string) {
	now := time.Date(2027, 3, 20, 0, 0, 0, 0, time.UTC)
	for i, key := range []string{
		"toYYYYMM(time)", "toYear(time)", "toYYYYMMDD(time)", "toMonday(time)", "toMonth(time)", "(bot, toYYYYMM(time))", "bot", "tuple()",
	} {
		t.Run(key, func(t *testing.T) {
			ctx := t.Context()
			db, err := NewClickHouse(fmt.Sprint(address, "/own", i), 200*day, func() time.Time { return now })
			must(t, err)
			defer db.Close()
			must(t, db.exec(ctx, "CREATE DATABASE %s", db.database))
			must(t, db.exec(ctx, strings.Replace(createTable, "toYYYYMM(time)", key, 1), db.database))
			must(t, db.exec(ctx, "INSERT INTO %s.clicks (time) SELECT toDateTime(%d - number * 864000) FROM numbers(80)", db.database, now.Unix()))
			must(t, db.exec(ctx, "INSERT INTO %s.clicks (time, id) SELECT toDateTime(%d), sipHash128(toString(number)) FROM numbers(%d)",
				db.database, now.Add(-700*day).Unix(), testclicks.DropLimit/10))
			count := func(where string, at time.Time) int64 {
				rows, err := db.query(ctx, "SELECT toString(count()) AS clicks FROM %s.clicks WHERE time %s toDateTime(%d)", db.database, where, at.Unix())
				must(t, err)
				return rows[0].Clicks
			}

			must(t, db.expire(ctx))
			testenv.Eventually(t, time.Minute, "the old clicks to go", func() bool { return count("<", db.oldest().AddDate(0, -1, 0)) == 0 })
			must(t, db.expire(ctx))
			if kept := count(">=", db.oldest()); kept != 21 {
				t.Errorf("%d of the 21 clicks within retention are left", kept)
			}
		})
	}
}
