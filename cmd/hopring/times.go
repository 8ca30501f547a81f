package main

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const oneDay = 24 * time.Hour

var longUnits = regexp.MustCompile(`(\d+\.?\d*|\.\d+)[dw]`)

// parseDuration is how every flag spells a duration: as Go does, with days and weeks too.
func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(longUnits.ReplaceAllStringFunc(text, func(part string) string {
		count, _ := strconv.ParseFloat(part[:len(part)-1], 64) // the pattern has only numbers
		return strconv.FormatFloat(count*map[byte]float64{'d': 24, 'w': 7 * 24}[part[len(part)-1]], 'f', -1, 64) + "h"
	}))
	if err != nil {
		return 0, errors.New("give a duration such as 90s, 15m, 48h, 30d or 2w")
	}
	return d, nil
}

// A durationValue is pflag's, but it reads what parseDuration does.
type durationValue struct{ pflag.Value }

func (v durationValue) Set(text string) error {
	d, err := parseDuration(text)
	if err != nil {
		return err
	}
	return v.Value.Set(d.String())
}

// widenDurations gives every duration flag, of a command and those below it, the one spelling.
func widenDurations(cmd *cobra.Command) {
	for _, flags := range []*pflag.FlagSet{cmd.Flags(), cmd.PersistentFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) {
			if flag.Value.Type() == "duration" {
				// Help leaves out a default of 0 only if it is spelled so.
				if flag.Value = (durationValue{flag.Value}); flag.DefValue == "0s" {
					flag.DefValue = "0"
				}
			}
		})
	}
	for _, child := range cmd.Commands() {
		widenDurations(child)
	}
}

// A moment is how a flag reads a point in time.
type moment struct {
	// A duration counts from now in this direction, 1 or -1.
	direction time.Duration
	// A date stands for this time of its day, in UTC.
	timeOfDay time.Duration
}

// A last day is included.
var (
	expiry     = moment{1, oneDay - time.Second}
	opening    = moment{1, 0}
	closing    = moment{1, oneDay}
	rangeStart = moment{-1, 0}
	rangeEnd   = moment{-1, oneDay}
)

// parse returns the moment in RFC 3339.
func (m moment) parse(text string) (string, error) {
	if _, err := time.Parse(time.RFC3339, text); err == nil {
		return text, nil
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day.Add(m.timeOfDay).Format(time.RFC3339), nil
	}
	if d, err := parseDuration(text); err == nil {
		return time.Now().Add(m.direction * d).Format(time.RFC3339Nano), nil
	}
	return "", errors.New("give a date such as 2040-01-31, a time with a zone such as 2040-01-31T12:00:00Z, or a duration such as 48h or 30d")
}

// parseUnless is parse, but gives nil for the word that stands for no such moment.
func (m moment) parseUnless(word, text string) (*string, error) {
	if text == word {
		return nil, nil
	}
	at, err := m.parse(text)
	if err != nil {
		return nil, fmt.Errorf("%w, or %s", err, word)
	}
	return &at, nil
}

func (m moment) time(text string) (time.Time, error) {
	at, err := m.parse(text)
	if err != nil {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339, at)
}

// days is a duration that may also be written as a bare number of days.
type days time.Duration

func (d *days) Type() string   { return "days" }
func (d *days) String() string { return strconv.Itoa(int(time.Duration(*d) / oneDay)) }

func (d *days) Set(text string) error {
	length, err := parseDuration(text + "d")
	if err != nil {
		length, err = parseDuration(text)
	}
	if err != nil || length < 0 || length%oneDay != 0 || length > math.MaxUint16*oneDay {
		return errors.New("must be a whole number of days from 0 to 65535, such as 90 or 90d")
	}
	*d = days(length)
	return nil
}
