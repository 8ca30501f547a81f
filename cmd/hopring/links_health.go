package main

import (
	"fmt"
	"time"

	"hopring/internal/wire"
)

// healthFlag is --health, which has one value so far.
type healthFlag string

const healthUsage = "`broken`, for only the links with a dead destination"

func (h *healthFlag) Type() string   { return "string" }
func (h *healthFlag) String() string { return string(*h) }

func (h *healthFlag) Set(text string) error {
	if text != wire.HealthBroken {
		return fmt.Errorf("must be %s", wire.HealthBroken)
	}
	*h = healthFlag(text)
	return nil
}

func isBroken(link wire.Link) bool {
	return link.Health != nil && link.Health.State == wire.HealthBroken
}

func healthRows(link wire.Link) [][2]string {
	h := link.Health
	if h == nil {
		return nil
	}
	state := h.State
	if h.Cause != "" {
		state += ": " + h.Cause
	}
	rows := [][2]string{{"Health", state}, {"Checked", h.CheckedAt.Format(time.RFC3339)}}
	if h.URL != link.LongURL {
		rows = append(rows, [2]string{"Checked URL", h.URL})
	}
	if !h.FailingSince.IsZero() {
		rows = append(rows, [2]string{"Failing since", h.FailingSince.Format(time.RFC3339)})
	}
	return rows
}
