// Package botlist holds two public lists of what gives a bot's User-Agent away. Their regular
// expressions are kept as plain marks, so that a search takes one pass whatever a client sends.
//
// go generate updates the lists, and needs Node.js and npm. The head of each names the patterns left out.
package botlist

import (
	_ "embed"
	"encoding/binary"
	"strings"
	"sync"
)

//go:generate go run ./update

var (
	//go:embed names.txt
	names string
	//go:embed words.txt
	words string

	// Names returns the crawlers of crawler-user-agents, spelled as they spell themselves.
	Names = sync.OnceValue(func() *List { return parse(names) })
	// Words returns the marks of isbot, in lower case. Many are plain words, such as "download".
	Words = sync.OnceValue(func() *List { return parse(words) })
)

// ShortestMark is the number of bytes by which marks are indexed.
const ShortestMark = 3

const bucketBits = 12

// A List finds any of its marks in a text.
type List struct {
	buckets [1 << bucketBits][]string
}

func parse(file string) *List {
	l := new(List)
	for line := range strings.Lines(file) {
		if mark := strings.TrimRight(line, "\r\n"); mark[0] != '#' {
			at := bucket([]byte(mark))
			l.buckets[at] = append(l.buckets[at], mark)
		}
	}
	return l
}

func bucket(text []byte) uint32 {
	start := uint32(binary.LittleEndian.Uint16(text)) | uint32(text[2])<<16
	return start * 0x9e3779b1 >> (32 - bucketBits)
}

// In reports whether text holds a mark. Some marks match only at an end of an agent, so text
// should be the agent between ^ and $.
func (l *List) In(text []byte) bool {
	for ; len(text) >= ShortestMark; text = text[1:] {
		for _, mark := range l.buckets[bucket(text)] {
			// The last byte rules out most marks that begin alike, without a call.
			if n := len(mark); n <= len(text) && text[n-1] == mark[n-1] && string(text[:n]) == mark {
				return true
			}
		}
	}
	return false
}
