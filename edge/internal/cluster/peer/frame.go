package peer

import (
	"encoding/binary"
	"fmt"
	"io"
)

// A frame is a payload's length (4 bytes), a call's id (4), a tag (1), and the payload. A request's
// tag is its Kind, and a reply's is one of these.
const (
	tagPing   = 0 // in both directions
	tagAnswer = 1
	tagError  = 2 // the payload is the error's text

	headerSize = 9
	bufferSize = 16 << 10
)

type frame struct {
	id      uint32
	tag     uint8
	payload []byte
}

func appendFrame(dst []byte, f frame) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(f.payload)))
	dst = binary.BigEndian.AppendUint32(dst, f.id)
	return append(append(dst, f.tag), f.payload...)
}

// frameReader cuts a stream into frames. Unlike a bufio.Reader it grows for a large frame, so
// that an idle connection holds little memory and no payload is copied.
type frameReader struct {
	src        io.Reader
	buf        []byte
	start, end int
}

// ready reports whether next would return without reading.
func (r *frameReader) ready() bool { return r.end-r.start >= r.size() }

// size is that of the next frame, as far as it is known.
func (r *frameReader) size() int {
	if r.end-r.start < headerSize {
		return headerSize
	}
	return headerSize + int(min(binary.BigEndian.Uint32(r.buf[r.start:]), MaxPayload+1))
}

// next returns a frame whose payload is valid until the next call.
func (r *frameReader) next() (frame, error) {
	for {
		size := r.size()
		if size > headerSize+MaxPayload {
			return frame{}, fmt.Errorf("a frame is larger than %d bytes", MaxPayload)
		}
		rest := r.buf[r.start:r.end]
		if len(rest) >= size {
			r.start += size
			return frame{id: binary.BigEndian.Uint32(rest[4:]), tag: rest[8], payload: rest[headerSize:size:size]}, nil
		}
		grow := len(r.buf) < size
		if grow {
			r.buf = make([]byte, min(max(2*size, bufferSize), headerSize+MaxPayload))
		}
		if grow || r.start > 0 {
			r.start, r.end = 0, copy(r.buf, rest)
		}
		n, err := r.src.Read(r.buf[r.end:])
		if r.end += n; n == 0 && err != nil {
			return frame{}, err
		}
	}
}
