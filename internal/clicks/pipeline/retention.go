package pipeline

import (
	"context"
	"errors"
	"regexp"
	"time"
)

var (
	// periodKey matches a partition key that grows with a click's time and depends on nothing else.
	periodKey = regexp.MustCompile(`^(to(?:YYYYMM|YYYYMMDD|Year|Date|Monday|StartOf(?:Year|Quarter|Month|Week|Day|Hour)))\(time\)$`)
	// TABLE_SIZE_EXCEEDS_MAX_DROP_SIZE_LIMIT, by default 50 GB.
	tooLargeToDrop = regexp.MustCompile(`Code: 359\b`)
)

// oldest returns the start of the first hour that is still kept.
func (db *ClickHouse) oldest() time.Time {
	if db.retention == 0 {
		return time.Unix(0, 0)
	}
	return db.now().Add(-db.retention).Truncate(time.Hour)
}

// expire removes the months that are wholly past retention, however the table is partitioned.
func (db *ClickHouse) expire(ctx context.Context) error {
	oldest := db.oldest().UTC()
	if oldest.Unix() <= 0 {
		return nil
	}
	dropped := db.dropPartitions(ctx, oldest)
	return errors.Join(dropped, db.deleteRows(ctx, time.Date(oldest.Year(), oldest.Month(), 1, 0, 0, 0, 0, time.UTC)))
}

// dropPartitions drops those whose period ended before oldest. With any other kind of key, a partition
// that holds only old clicks could get a new one just before the drop.
func (db *ClickHouse) dropPartitions(ctx context.Context, oldest time.Time) error {
	keys, err := db.query(ctx, "SELECT key AS name FROM (SELECT partition_key AS key FROM system.tables WHERE database = '%s' AND name = 'clicks')", db.database)
	if len(keys) == 0 {
		return err
	}
	period := periodKey.FindStringSubmatch(keys[0].Name)
	if period == nil {
		return nil
	}
	past, err := db.query(ctx, `SELECT id AS name FROM (SELECT partition_id AS id, max(toUInt32(max_time)) AS newest FROM system.parts
WHERE database = '%s' AND table = 'clicks' AND active GROUP BY id)
WHERE newest > 0 AND %s(toDateTime(newest, 'UTC')) < %[2]s(toDateTime(%d, 'UTC'))`, db.database, period[1], oldest.Unix())
	for _, partition := range past {
		err = errors.Join(err, db.drop(ctx, partition.Name))
	}
	return err
}

func (db *ClickHouse) drop(ctx context.Context, partition string) error {
	const drop = "ALTER TABLE %s.clicks DROP PARTITION ID '%s'"
	err := db.exec(ctx, drop, db.database, partition)
	if err != nil && tooLargeToDrop.MatchString(err.Error()) {
		// Where a query may not lift the limit, as before ClickHouse 23.12, deleteRows does the work.
		_ = db.exec(ctx, drop+" SETTINGS max_partition_size_to_drop = 0", db.database, partition)
		return nil
	}
	return err
}

// deleteRows starts a mutation, if there are clicks before the given time. It rewrites every part that
// has one, so that time should move seldom, and mutations must not pile up.
func (db *ClickHouse) deleteRows(ctx context.Context, before time.Time) error {
	old, err := db.read(ctx, "SELECT '' AS name FROM %s.clicks WHERE time < toDateTime(%d) LIMIT 1", db.database, before.Unix())
	if len(old) == 0 {
		return err
	}
	if busy, err := db.mutating(ctx); busy || err != nil {
		return err
	}
	return db.exec(ctx, "ALTER TABLE %s.clicks DELETE WHERE time < toDateTime(%d)", db.database, before.Unix())
}

func (db *ClickHouse) mutating(ctx context.Context) (bool, error) {
	running, err := db.query(ctx, "SELECT mutation_id AS name FROM system.mutations WHERE database = '%s' AND table = 'clicks' AND is_done = 0", db.database)
	return len(running) > 0, err
}
