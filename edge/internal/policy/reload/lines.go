package reload

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Lines visits each line of a hand-edited text file that is more than blanks and a # comment. The
// error of visit stops it, and gains the line's number.
func Lines(data []byte, visit func(line string) error) error {
	data, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return err
	}
	number := 0
	for line := range strings.Lines(newlines.Replace(string(data))) {
		number++
		line, _, _ = strings.Cut(line, "#")
		// Files that were joined with cat have byte order marks inside.
		if line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")); line == "" {
			continue
		}
		if err := visit(line); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	return nil
}
