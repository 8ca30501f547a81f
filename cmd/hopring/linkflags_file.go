package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"hopring/internal/lines"
	"hopring/internal/wire"
	"hopring/store"
)

// maxOptionFile is many times the longest lists that a link can have, however they are indented.
const maxOptionFile = 1 << 20

// interruptibly lets Ctrl-C end a read that is waiting for a terminal or a pipe.
func interruptibly(ctx context.Context, read func() ([]byte, error)) (string, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return string(data), err
	case <-ctx.Done():
		return "", errors.New("interrupted")
	}
}

// readOptionFile is readText for a small file, every character of which matters.
func readOptionFile(cmd *cobra.Command, name string) (string, error) {
	text, err := readText(cmd, name, maxOptionFile)
	if lines.Damaged(text) {
		return "", lines.ErrDamaged
	}
	return text, err
}

// readText returns a file, or standard input for -, as UTF-8. It makes no copy on disk.
func readText(cmd *cobra.Command, name string, limit int) (string, error) {
	text, err := interruptibly(cmd.Context(), func() ([]byte, error) {
		in := cmd.InOrStdin()
		if name != "-" {
			file, err := os.Open(name)
			if err != nil {
				return nil, err
			}
			defer file.Close()
			in = file
		}
		return io.ReadAll(io.LimitReader(lines.NewReader(in, nil, 0), int64(limit)+1))
	})
	if len(text) > limit {
		return "", fmt.Errorf("the file is larger than %d MiB", limit>>20)
	}
	return text, err
}

// readRulesFile gives link the lists that a file has, and returns their names.
func readRulesFile(cmd *cobra.Command, name string, link *wire.NewLink) (fields []string, _ error) {
	text, err := readOptionFile(cmd, name)
	if err != nil {
		return nil, err
	}
	const expected = `expected a JSON object with rules, split or nearest, as in {"split": [{"long_url": "https://example.com/a", "weight": 1}]}`
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return nil, errors.New(expected)
	}
	var members map[string]jsontext.Value
	var lists struct {
		Rules   []store.Rule  `json:"rules"`
		Split   []store.Share `json:"split"`
		Nearest []store.Place `json:"nearest"`
	}
	for _, into := range []any{&members, &lists} {
		if err := json.Unmarshal([]byte(text), into, json.RejectUnknownMembers(true)); err != nil {
			return nil, explainJSON(text, err)
		}
	}
	if len(members) == 0 {
		return nil, errors.New(expected)
	}
	if members["rules"] != nil {
		link.Rules = lists.Rules
	}
	if members["split"] != nil {
		link.Split = lists.Split
	}
	if members["nearest"] != nil {
		link.Nearest = lists.Nearest
	}
	return slices.Collect(maps.Keys(members)), errors.Join(checkNothingEmpty(lists.Rules), checkCoordinates(members["nearest"]))
}

func explainJSON(text string, err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("line %d: %w", 1+strings.Count(text[:min(int(syntax.ByteOffset), len(text))], "\n"), syntax.Err)
	}
	meaning, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	place := strings.TrimPrefix(string(meaning.JSONPointer), "/")
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("%s: unknown field", place)
	case meaning.GoType == nil:
		return err
	}
	kind := meaning.GoType.Kind().String()
	if meaning.GoType.String() == "time.Time" {
		kind = "time"
	}
	return fmt.Errorf("%s: must be %s", place, map[string]string{
		"time": "an RFC 3339 time such as 2040-01-31T12:00:00Z", "string": "a string", "int": "a whole number", "float64": "a number",
		"slice": "a list", "map": "an object", "struct": "an object",
	}[kind])
}

// checkNothingEmpty refuses what would be left out on the way to the node, and so match everyone.
func checkNothingEmpty(rules []store.Rule) error {
	for i, rule := range rules {
		for _, list := range nameLists(&rule.If) {
			if *list.names != nil && len(*list.names) == 0 {
				return fmt.Errorf("rules/%d/if/%s: is empty, so the rule would never match", i, list.condition)
			}
		}
		if rule.If.Query != nil && len(rule.If.Query) == 0 {
			return fmt.Errorf("rules/%d/if/query: has no parameters", i)
		}
	}
	return nil
}

// checkCoordinates refuses a place that lacks one, which would reach the node as 0.
func checkCoordinates(nearest jsontext.Value) error {
	var places []struct {
		Lat *float64 `json:"lat"`
		Lon *float64 `json:"lon"`
	}
	if nearest == nil {
		return nil
	} else if err := json.Unmarshal(nearest, &places); err != nil {
		return err
	}
	for i, place := range places {
		if place.Lat == nil || place.Lon == nil {
			return fmt.Errorf("nearest/%d: needs both lat and lon", i)
		}
	}
	return nil
}
