package exporter

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"hopring/internal/feature"
	"hopring/internal/wire"
)

// rulesHeader has the columns of links that decide. The first lists those of the others that a row fills.
// An importer that would pass over them takes it for a state that it does not know, and refuses the row.
var rulesHeader = []string{
	"status", "password_hash", "starts_at", "max_clicks", "spent_clicks", "fallback_url", "forward_path", "rules", "split", "nearest",
}

const needs = "needs "

// Needs returns the columns that a cell of status lists, or nil if it is no such list.
func Needs(status string) []string {
	if list, ok := strings.CutPrefix(strings.ToLower(status), needs); ok {
		return strings.Fields(list)
	}
	return nil
}

func rulesCells(link wire.Record) []string {
	var limit, spent, forward string
	if link.MaxClicks > 0 {
		limit, spent = strconv.FormatInt(link.MaxClicks, 10), strconv.FormatInt(link.SpentClicks, 10)
	}
	if link.ForwardPath {
		forward = "true"
	}
	cells := []string{
		"", link.PasswordHash, date(link.StartsAt), limit, spent, link.FallbackURL, forward, array(link.Rules), array(link.Split), array(link.Nearest),
	}
	var filled []string
	for i, cell := range cells {
		if cell != "" {
			filled = append(filled, rulesHeader[i])
		}
	}
	if filled != nil {
		cells[0] = needs + strings.Join(filled, " ")
	}
	return cells
}

func array[T any](items []T) string {
	if len(items) == 0 {
		return ""
	}
	var text strings.Builder
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(items) // they are stored as JSON
	return strings.TrimSpace(text.String())
}

// incomplete reports whether a link requires more than its row says, and so must not come back open to
// all. The rules of an expired link are gone, and are not missed.
func incomplete(link wire.Record, rulesCells []string) bool {
	described := link.LongURL == "" || len(rulesCells) > 0 && rulesCells[0] != ""
	return slices.ContainsFunc(link.Requires, func(name string) bool { return name != feature.Rules.Name || !described })
}
