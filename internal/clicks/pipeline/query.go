package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"hopring/internal/clicks"
	"hopring/internal/linkkey"
)

// FINAL counts a redelivered event once, whether or not its rows have been merged yet.
const (
	// One query, so that the breakdowns agree with the total. Parts 0 to 4 are the dimensions, 5 is
	// the hours, which are never cut short, 6 is the bots, and 7 the destinations.
	selectStats = `SELECT part, name, toString(count()) AS clicks FROM %s.clicks FINAL
ARRAY JOIN [0, 1, 2, 3, 4, 5, 6%s] AS part,
	[country, browser, system, device, referrer, toString(intDiv(toUInt32(time), 3600)), ''%s] AS name
WHERE %s AND %s AND bot = (part = 6)
GROUP BY part, name ORDER BY count() DESC, name LIMIT %d BY part, if(part = 5, name, '')`
	hoursPart        = int(clicks.Dimensions)
	destinationsPart = hoursPart + 2

	selectTop = `SELECT if(namespace = '', code, concat(namespace, unhex('00'), code)) AS name, toString(count()) AS clicks FROM %s.clicks FINAL
WHERE %s AND bot = 0%s GROUP BY name ORDER BY count() DESC, name LIMIT %d`
)

func (db *ClickHouse) during(from, to time.Time) string {
	return fmt.Sprintf("time >= toDateTime(%d) AND time < toDateTime(%d)", max(from.Unix(), db.oldest().Unix()), to.Unix())
}

// read takes a table that no consumer has made yet as empty.
func (db *ClickHouse) read(ctx context.Context, format string, args ...any) ([]row, error) {
	rows, err := db.query(ctx, format, args...)
	if errors.Is(err, errNoTable) {
		return nil, nil
	}
	return rows, err
}

// Stats implements clicks.Reader.
func (db *ClickHouse) Stats(ctx context.Context, link string, from, to time.Time) (*clicks.Stats, error) {
	key := linkkey.Unflatten(link)
	condition := fmt.Sprintf("namespace = unhex('%x') AND code = unhex('%x')", key.Namespace, key.Code)
	rows, err := db.read(ctx, selectStats, db.database, ", 7", ", destination", db.during(from, to), condition, clicks.MaxNames)
	if errors.Is(err, errNoColumn) { // no consumer of this release has run yet
		rows, err = db.read(ctx, selectStats, db.database, "", "", db.during(from, to), condition, clicks.MaxNames)
	}
	if err != nil {
		return nil, fmt.Errorf("reading a link's clicks: %w", err)
	}
	return statsOf(rows), nil
}

// Total implements clicks.Reader.
func (db *ClickHouse) Total(ctx context.Context, keys *clicks.Keys, from, to time.Time) (*clicks.Stats, error) {
	sum := clicks.NewStats()
	for _, condition := range packed.conditions(keys.Strings()) {
		rows, err := db.read(ctx, selectStats, db.database, "", "", db.during(from, to), condition, clicks.MaxSummedNames)
		if err != nil {
			return nil, fmt.Errorf("adding up links' clicks: %w", err)
		}
		sum.Add(statsOf(rows))
	}
	return sum, nil
}

func statsOf(rows []row) *clicks.Stats {
	s := clicks.NewStats()
	var named [clicks.Dimensions]int64
	for _, r := range rows {
		switch {
		case r.Part == hoursPart:
			hour, _ := strconv.ParseInt(r.Name, 10, 64) // the query made it from a number
			s.Hours[hour*3600] = r.Clicks
			s.People += r.Clicks
		case r.Part == destinationsPart:
			if r.Name != "" {
				s.AddDestination(r.Name, r.Clicks)
			}
		case r.Part < 0 || r.Part > hoursPart:
			s.Bots = r.Clicks
		default:
			if r.Name == "" {
				r.Name = clicks.Dimension(r.Part).Blank()
			}
			s.By[r.Part][r.Name] += r.Clicks
			named[r.Part] += r.Clicks
		}
	}
	for d, n := range named {
		if n < s.People {
			s.By[d][clicks.Other] += s.People - n
		}
	}
	return s
}

// Top implements clicks.Reader.
func (db *ClickHouse) Top(ctx context.Context, from, to time.Time, among clicks.Among, limit int) (top []clicks.Count, _ error) {
	var filters []string
	within := ""
	if among.Namespace != nil {
		within = fmt.Sprintf(" AND namespace = unhex('%x')", *among.Namespace)
	}
	if among.Keys == nil {
		filters = []string{within}
	}
	for _, condition := range packed.conditions(among.Keys) {
		filters = append(filters, within+" AND "+condition)
	}
	for _, filter := range filters {
		rows, err := db.read(ctx, selectTop, db.database, db.during(from, to), filter, limit)
		if err != nil {
			return nil, fmt.Errorf("ranking links by clicks: %w", err)
		}
		for _, r := range rows {
			top = append(top, clicks.Count{Name: r.Name, Clicks: r.Clicks})
		}
	}
	slices.SortFunc(top, clicks.Count.Compare)
	return top[:min(len(top), limit)], nil
}
