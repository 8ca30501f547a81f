package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/internal/wire"
	"hopring/store"
)

// The changes of a minute are one group of the archive, and a group for each month lists the minutes
// that have any. So no group grows large, and a reader asks for no empty minute.

// Retention is a year, and time to look back on it.
const Retention = 400 * 24 * time.Hour

const (
	// An id starts with its time, and so with its minute and its month.
	idTime        = minuteTime + "05.000000000Z"
	minuteTime    = monthTime + "02T1504"
	monthTime     = "200601"
	group         = "audit:"
	minutesAtOnce = 8
)

// ErrBadCursor is for one that is no id.
var ErrBadCursor = errors.New("is not the next_cursor of a page of changes")

// put may be repeated.
func (l *Log) put(ctx context.Context, c wire.Change) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	minute := c.ID[:len(minuteTime)]
	pointer := store.Item{Group: group + c.ID[:len(monthTime)], Key: minute, Until: c.At.Add(Retention + time.Minute)}
	if err := l.node.PutItem(ctx, pointer); err != nil {
		return err
	}
	return l.node.PutItem(ctx, store.Item{Group: group + minute, Key: c.ID, Data: data, Until: c.At.Add(Retention)})
}

// Page returns up to limit changes from before a cursor, or the latest for none.
func (l *Log) Page(ctx context.Context, cursor string, limit int) (wire.ChangePage, error) {
	page, now := wire.ChangePage{Changes: []wire.Change{}}, l.node.Now().UTC()
	from := now.Add(24 * time.Hour) // another node's clock may be ahead
	if cursor == "" {
		cursor = from.Format(idTime)
	} else if at, err := timeOf(cursor); err != nil {
		return page, err
	} else if at.Before(from) {
		from = at
	}
	// One more than the page shows whether there is another.
	for month := time.Date(from.Year(), from.Month(), 1, 0, 0, 0, 0, time.UTC); now.Sub(month.AddDate(0, 1, 0)) < Retention; month = month.AddDate(0, -1, 0) {
		found, err := l.readMonth(ctx, month, cursor, limit+1-len(page.Changes))
		if err != nil {
			return page, err
		}
		if page.Changes = append(page.Changes, found...); len(page.Changes) > limit {
			page.Changes, page.NextCursor = page.Changes[:limit], page.Changes[limit-1].ID
			break
		}
	}
	return page, nil
}

func timeOf(id string) (time.Time, error) {
	text, rest, _ := strings.Cut(id, "-")
	at, err := time.Parse(idTime, text)
	if err != nil || at.Format(idTime) != text || len(rest) > 64 {
		return at, ErrBadCursor
	}
	return at, nil
}

// readMonth returns all of a month's changes from before an id, or at least the latest wanted.
func (l *Log) readMonth(ctx context.Context, month time.Time, before string, wanted int) (changes []wire.Change, _ error) {
	for next := before; len(changes) < wanted; {
		minutes, err := l.node.Items(ctx, group+month.Format(monthTime), next, minutesAtOnce)
		if err != nil {
			return nil, err
		}
		found := make([][]wire.Change, len(minutes))
		var reads errgroup.Group
		for i, minute := range minutes {
			next = minute.Key
			reads.Go(func() (err error) {
				found[i], err = l.readMinute(ctx, minute.Key, before, wanted-len(changes))
				return err
			})
		}
		if err := reads.Wait(); err != nil {
			return nil, err
		}
		for _, part := range found {
			changes = append(changes, part...)
		}
		if len(minutes) < minutesAtOnce {
			break
		}
	}
	return changes, nil
}

func (l *Log) readMinute(ctx context.Context, minute, before string, limit int) ([]wire.Change, error) {
	items, err := l.node.Items(ctx, group+minute, before, limit)
	changes := make([]wire.Change, len(items))
	for i, item := range items {
		if err := json.Unmarshal(item.Data, &changes[i]); err != nil {
			return nil, fmt.Errorf("the change %q: %w", item.Key, err)
		}
	}
	return changes, err
}
