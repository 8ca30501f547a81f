package journal

// The memory must outlast the distance between two nodes' cursors, even during an import.
const (
	recentRows    = 4096
	recentEntries = 16384
)

// Recent remembers the latest changes to links, to judge what peers send (rule 6). It is not safe
// for concurrent use.
type Recent struct {
	// floor is the earliest cursor after which every change is remembered.
	floor   Cursor
	rows    []recentRow
	entries int
	changes map[string]change
}

type recentRow struct {
	after Cursor
	keys  []string
}

type change struct {
	version uint64
	next    int64 // of the latest row that named the key
}

// NewRecent returns a memory that begins at a cursor.
func NewRecent(from Cursor) *Recent { return &Recent{floor: from, changes: map[string]change{}} }

// Add remembers the next row, and forgets the oldest beyond the bounds.
func (r *Recent) Add(after Cursor, entries []Entry) {
	row := recentRow{after: after}
	for _, e := range entries {
		if e.Type == Code {
			row.keys = append(row.keys, e.Text)
			r.changes[e.Text] = change{max(e.Number, r.changes[e.Text].version), after.Next}
		}
	}
	r.rows, r.entries = append(r.rows, row), r.entries+len(row.keys)
	for len(r.rows) > recentRows || r.entries > recentEntries {
		old := r.rows[0]
		for _, key := range old.keys {
			if r.changes[key].next == old.after.Next {
				delete(r.changes, key)
			}
		}
		r.floor, r.rows, r.entries = old.after, r.rows[1:], r.entries-len(old.keys)
	}
}

// Version is the highest version of a link that the remembered rows name, or 0.
func (r *Recent) Version(key []byte) uint64 { return r.changes[string(key)].version }

// Covers reports whether a cursor is a place in this journal, with every later change remembered.
func (r *Recent) Covers(c Cursor) bool {
	i := c.Next - r.floor.Next - 1
	return c == r.floor || i >= 0 && i < int64(len(r.rows)) && r.rows[i].after == c
}
