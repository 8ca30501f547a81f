package reload

import (
	"bytes"
	"fmt"
	"math"
	"strings"

	"hopring/internal/lines"
)

// Lines visits each line of a hand-edited text file that is more than blanks and a # comment. The
// error of visit stops it, and gains the line's number.
func Lines(data []byte, visit func(line string) error) error {
	// The file is in memory already, so its lines need no limit.
	in := lines.NewReader(bytes.NewReader(data), nil, math.MaxInt)
	for line := range in.All() {
		text, _, _ := strings.Cut(strings.ToValidUTF8(line.Text, "\ufffd"), "#")
		if err := visit(strings.TrimSpace(text)); err != nil {
			return fmt.Errorf("line %d: %w", line.Number, err)
		}
	}
	return in.Err()
}
