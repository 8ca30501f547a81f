package linkcheck

import (
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"hopring/internal/linkkey"
	"hopring/internal/retry"
	"hopring/store"
)

// The agenda has a group for each minute, whose keys descend as their times rise. Its items are never
// removed, but expire. A link whose item is lost is found by the next round.
const (
	agendaPoll = time.Second
	// agendaLead keeps a write ahead of the reader.
	agendaLead = 2 * time.Second
	agendaLife = 7 * 24 * time.Hour
)

func agendaGroup(at time.Time) string { return fmt.Sprint("health agenda ", at.Unix()/60) }

func agendaKey(at time.Time) string {
	return string(binary.BigEndian.AppendUint64(nil, ^uint64(at.UnixMilli())))
}

func agendaTime(key string) time.Time {
	return time.UnixMilli(int64(^binary.BigEndian.Uint64([]byte(key))))
}

// plan puts a link in the agenda, and returns for when.
func (c *crawl) plan(ctx context.Context, key store.Key, due time.Time, r rank) (at time.Time, _ error) {
	err := c.archive.step(ctx, func(ctx context.Context) error {
		at = latest(due, time.Now().Add(agendaLead)).UTC().Truncate(time.Millisecond).Add(time.Millisecond)
		return c.archive.core.PutItem(ctx, store.Item{
			Group: agendaGroup(at), Key: agendaKey(at) + linkkey.Flatten(key), Data: []byte{byte(r)}, Until: at.Add(agendaLife),
		})
	})
	return at, err
}

// followAgenda looks at each link in the agenda when its time has come.
func (c *crawl) followAgenda(ctx context.Context, f *feed) error {
	at := c.progress().Agenda
	before := agendaKey(at.Add(-time.Millisecond))
	for {
		now := time.Now()
		var items []store.Item
		if err := c.archive.step(ctx, func(ctx context.Context) (err error) {
			items, err = c.archive.core.Items(ctx, agendaGroup(at), before, feedStep)
			return err
		}); err != nil {
			return err
		}
		var keys []string
		for _, item := range items {
			if due := agendaTime(item.Key); !due.After(now) {
				at, before, keys = due, item.Key, append(keys, item.Key[8:])
			}
		}
		links, err := c.read(ctx, keys)
		if err != nil {
			return err
		}
		jobs := jobsFor(links, awaited)
		for i := range jobs {
			if string(items[i].Data) == string(rune(urgent)) {
				jobs[i].rank = urgent
			}
		}
		more := len(keys) == feedStep
		if next := at.Truncate(time.Minute).Add(time.Minute); !more && !next.After(now) {
			at, before, more = next, "", true
		} else if len(jobs) == 0 {
			if !retry.Sleep(ctx, agendaPoll) {
				return ctx.Err()
			}
			continue
		}
		reached := at
		if err := f.add(ctx, jobs, func(p *progress) { p.Agenda = reached }); err != nil {
			return err
		}
		if !more && !retry.Sleep(ctx, agendaPoll) {
			return ctx.Err()
		}
	}
}
