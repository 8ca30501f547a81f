package peer

import (
	"bytes"
	"errors"
	"io"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

// choppy hands out at most size bytes at a time.
type choppy struct {
	io.Reader
	size int
}

func (c choppy) Read(p []byte) (int, error) { return c.Reader.Read(p[:min(len(p), c.size)]) }

func TestFramesSurviveAnyChopping(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.OneOf(rapid.IntRange(0, 100), rapid.SampledFrom([]int{bufferSize - headerSize, bufferSize, MaxPayload}))
		var stream []byte
		var sent []frame
		for i, size := range rapid.SliceOfN(sizes, 0, 6).Draw(t, "sizes") {
			f := frame{id: rapid.Uint32().Draw(t, "id"), tag: uint8(i), payload: bytes.Repeat([]byte{byte(i)}, size)}
			stream, sent = appendFrame(stream, f), append(sent, f)
		}
		r := frameReader{src: iotest.DataErrReader(choppy{bytes.NewReader(stream), rapid.IntRange(7, 1024).Draw(t, "chop")})}
		for i, want := range sent {
			got, err := r.next()
			if err != nil || got.id != want.id || got.tag != want.tag || !bytes.Equal(got.payload, want.payload) {
				t.Fatalf("frame %d came with id %d, tag %d, %d bytes and error %v", i, got.id, got.tag, len(got.payload), err)
			}
		}
		if _, err := r.next(); !errors.Is(err, io.EOF) {
			t.Fatalf("after the last frame: %v", err)
		}
	})
}

func FuzzFrames(f *testing.F) {
	f.Add(appendFrame(appendFrame(nil, frame{id: 7, tag: 1, payload: []byte("code")}), frame{}), uint8(3))
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0, 1}, uint8(9))
	f.Fuzz(func(t *testing.T, stream []byte, chop uint8) {
		r := frameReader{src: choppy{bytes.NewReader(stream), int(chop) + 1}}
		var again []byte
		for got, err := r.next(); err == nil; got, err = r.next() {
			again = appendFrame(again, got)
		}
		if !bytes.HasPrefix(stream, again) || len(r.buf) > headerSize+MaxPayload {
			t.Fatalf("read %x from %x, with a buffer of %d bytes", again, stream, len(r.buf))
		}
	})
}
