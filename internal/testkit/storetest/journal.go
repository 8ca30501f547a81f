package storetest

import (
	"bytes"
	"crypto/rand"
	"slices"

	"hopring/store"
)

func randomBytes(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

func (t suite) journal() {
	const page = store.JournalPageRows
	read := func(seq int64, limit int) []store.JournalRow {
		t.Helper()
		rows, err := t.s.ReadJournal(t.ctx, seq, limit)
		t.ok(err)
		return rows
	}
	add := func(row store.JournalRow) store.Outcome {
		return settle(t, func() (store.Outcome, error) { return t.s.Append(t.ctx, row) })
	}
	t.equal("an empty journal", read(0, 10), []store.JournalRow{})

	var rows []store.JournalRow
	for i, seq := range []int64{0, 1, 3, page - 1, page, page + 1} {
		row := store.JournalRow{Seq: seq, Nonce: nonce(), Data: randomBytes(max(1, i%2*store.JournalRowBytes))}
		outcome, err := t.s.Append(t.ctx, row)
		t.ok(err)
		t.equal("an append", []any{outcome.Applied, outcome.Nonce}, []any{true, row.Nonce})
		rows = append(rows, row)
	}
	for _, row := range []store.JournalRow{rows[0], {Seq: 0, Nonce: nonce(), Data: []byte("rival")}} {
		outcome := add(row)
		t.equal("an append at a taken seq", []any{outcome.Applied, outcome.Nonce}, []any{false, rows[0].Nonce})
	}
	t.equal("a page, with its gaps", read(0, 2*page), rows[:4])
	t.equal("a limited read", read(1, 2), rows[1:3])
	t.equal("a read from a gap", read(2, 1), rows[2:3])
	t.equal("a page's last row", read(page-1, 10), rows[3:4])
	t.equal("the next page", read(page, 10), rows[4:])
	t.equal("past the end", read(page+2, 10), []store.JournalRow{})

	winner := t.race("appends", func(n store.Nonce) store.Nonce {
		return add(store.JournalRow{Seq: page + 2, Nonce: n, Data: []byte{byte(n >> 8)}}).Nonce
	})
	t.equal("the winner's row", read(page+2, 10), []store.JournalRow{{Seq: page + 2, Nonce: winner, Data: []byte{byte(winner >> 8)}}})
}

func (t suite) checkpoint() {
	_, err := t.s.LoadCheckpoint(t.ctx)
	t.equal("before the first checkpoint", err, store.ErrNotFound)
	saveTogether := func(rivals ...[]byte) {
		t.Helper()
		t.each(len(rivals), func(i int) error { return t.s.SaveCheckpoint(t.ctx, rivals[i]) })
		got, err := t.s.LoadCheckpoint(t.ctx)
		t.ok(err)
		if !slices.ContainsFunc(rivals, func(want []byte) bool { return bytes.Equal(got, want) }) {
			t.Fatalf("the %d bytes loaded are none of the last %d checkpoints", len(got), len(rivals))
		}
	}
	saveTogether(randomBytes(3<<20 + 1))
	saveTogether(randomBytes(10))
	saveTogether(randomBytes(1<<20), randomBytes(2<<20), randomBytes(100))
}
