package workload

import (
	"encoding/json"
	"fmt"
	"os"

	"hopring/internal/lines"
)

// readLines visits the lines of a file that has at least one.
func readLines(path string, visit func(text string) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	in, empty := lines.NewReader(f, nil, 1<<20), true
	for line := range in.All() {
		if line.TooLong {
			return fmt.Errorf("%s, line %d: longer than 1 MiB", path, line.Number)
		}
		if err := visit(line.Text); err != nil {
			return fmt.Errorf("%s, line %d: %w", path, line.Number, err)
		}
		empty = false
	}
	if err := in.Err(); err != nil {
		return fmt.Errorf("%s, line %d: %w", path, in.Number(), err)
	}
	if empty {
		return fmt.Errorf("%s is empty", path)
	}
	return nil
}

func decode(text string, record any) error {
	if err := json.Unmarshal([]byte(text), record); err != nil {
		return fmt.Errorf("expected one JSON object a line: %w", err)
	}
	return nil
}
