package pipeline

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"time"

	"hopring/internal/clicks"
)

var goodEvent = fmt.Sprintf(`{"v":1,"id":"01000000000000000000000000000000","time":%d,"code":"a","country":"GB","referrer":"t.co"}`, midnight.Unix())

func TestEventFormat(t *testing.T) {
	click := &clicks.Click{Time: midnight, Key: []byte("a"), Country: [2]byte{'G', 'B'}, Referrer: []byte("t.co")}
	if got := string(appendEvent(nil, [16]byte{1}, click)); got != goodEvent {
		t.Errorf("got %s, want %s", got, goodEvent)
	}
	if _, err := appendRow(nil, []byte(strings.Replace(goodEvent, `"code"`, `"later":[1],"code"`, 1)), midnight, true); err != nil {
		t.Errorf("a field of a later release: %v", err)
	}
	for _, change := range [][2]string{
		{"}", ""}, {`"v":1`, `"v":2`}, {`"01`, `"`}, {`"01`, `"zz`}, {`"time":`, `"time":-`}, {`"time":`, `"time":9`},
		{`"a"`, `""`}, {`"a"`, `7`}, {"t.co", strings.Repeat("x", 2000)}, {goodEvent, "null"}, {goodEvent, ""},
	} {
		bad := strings.Replace(goodEvent, change[0], change[1], 1)
		if rows, err := appendRow([]byte("kept"), []byte(bad), midnight, true); err == nil || string(rows) != "kept" {
			t.Errorf("%.150s: got %q, %v", bad, rows, err)
		}
	}
}

// FuzzEvent checks that no record can break the framing of the rows around it.
func FuzzEvent(f *testing.F) {
	f.Add([]byte(goodEvent))
	f.Fuzz(func(t *testing.T, value []byte) {
		row, err := appendRow(nil, value, midnight.Add(time.Hour), true)
		if err != nil {
			return
		}
		rest := bytes.NewBuffer(row[16+4+1:])
		for range 8 {
			size, err := binary.ReadUvarint(rest)
			if err != nil || len(rest.Next(int(size))) != int(size) {
				t.Fatalf("short row %q", row)
			}
		}
		if rest.Len() > 0 {
			t.Fatalf("long row %q", row)
		}
	})
}
