package pipeline

import (
	"context"
	"fmt"
)

// maxMutations is how many one step starts. ClickHouse applies those that wait in one rewrite of a part.
const maxMutations = 32

// Erase implements clicks.Eraser. ClickHouse does the work in the background, and a later step sees
// that the rows are gone.
func (db *ClickHouse) Erase(ctx context.Context, keys []string) (done bool, _ error) {
	started := 0
	for _, condition := range listed.conditions(keys) {
		left, err := db.read(ctx, "SELECT '' AS name FROM %s.clicks WHERE %s LIMIT 1", db.database, condition)
		if err != nil {
			return false, fmt.Errorf("looking for clicks to erase: %w", err)
		}
		if len(left) == 0 {
			continue
		}
		if started == 0 {
			if busy, err := db.mutating(ctx); busy || err != nil {
				return false, err
			}
		}
		if err := db.exec(ctx, "ALTER TABLE %s.clicks DELETE WHERE %s", db.database, condition); err != nil {
			return false, fmt.Errorf("erasing clicks, which needs the right to ALTER DELETE: %w", err)
		}
		if started++; started == maxMutations {
			break
		}
	}
	return started == 0, nil
}
