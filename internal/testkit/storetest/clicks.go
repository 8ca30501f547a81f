package storetest

import (
	"bytes"
	"sync"

	"hopring/store"
)

func (t suite) clicks() {
	s, ok := t.s.(store.Clicks)
	t.equal("the store keeps clicks", ok, true)
	t.clickIndex(s)

	var chunks []store.ClickChunk
	for i := range 200 { // more than one step of a delete, with keys on both sides of 0x80
		chunks = append(chunks, store.ClickChunk{Last: []byte{0, byte(i), 0}, Data: []byte{byte(i)}})
	}
	chunks = append(chunks, store.ClickChunk{Last: []byte{0xff}, Data: bytes.Repeat([]byte("x"), 256<<10)})
	holds := func(run string, from []byte, limit int, want []store.ClickChunk) {
		t.Helper()
		got, err := s.ClickChunks(t.ctx, run, from, limit)
		t.ok(err)
		t.equal("number of chunks of "+run, len(got), len(want))
		for i := range got {
			t.equal("a chunk of "+run, []string{string(got[i].Last), string(got[i].Data)}, []string{string(want[i].Last), string(want[i].Data)})
		}
	}
	t.ok(s.PutClickChunks(t.ctx, "a-1", chunks[100:]))
	t.ok(s.PutClickChunks(t.ctx, "a-1", chunks[:110]))
	t.ok(s.PutClickChunks(t.ctx, "a-10", chunks[:1]))
	holds("a-1", []byte{0}, 1000, chunks)
	holds("a-1", chunks[126].Last, 4, chunks[126:130])
	holds("a-1", []byte{0, 7, 0, 0}, 1, chunks[8:9])
	holds("a-1", []byte{0xff, 0}, 1, nil)
	holds("a", []byte{0}, 1, nil)

	t.ok(s.DeleteClickRun(t.ctx, "a-1"))
	t.ok(s.DeleteClickRun(t.ctx, "never-written"))
	holds("a-1", []byte{0}, 1, nil)
	holds("a-10", []byte{0}, 2, chunks[:1])
}

// clickIndex races for the first version and for a later one.
func (t suite) clickIndex(s store.Clicks) {
	version, data, err := s.ClickIndex(t.ctx)
	t.ok(err)
	t.equal("a new index", []any{version, len(data)}, []any{int64(0), 0})
	swap := func(prev int64, data []byte) bool {
		return settle(t, func() (bool, error) { return s.SwapClickIndex(t.ctx, prev, data) })
	}
	t.equal("a swap of a version that never was", swap(1, []byte("early")), false)
	for prev := range int64(2) {
		var won [4]bool
		var racers sync.WaitGroup
		for i := range won {
			racers.Go(func() { won[i] = swap(prev, []byte{byte(i)}) })
		}
		racers.Wait()
		version, data, err = s.ClickIndex(t.ctx)
		t.ok(err)
		t.equal("the version", version, prev+1)
		for i := range won {
			// The winner itself may have been refused, on a retry.
			t.equal("a loser's swap applied", won[i] && !bytes.Equal(data, []byte{byte(i)}), false)
		}
	}
	t.equal("a stale swap", swap(1, []byte("late")), false)
}
