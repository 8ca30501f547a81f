package limits

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"hopring/edge/internal/policy/reload"
)

// defaults follow the rules of a file. A user key's limits leave room for several full batches.
const defaults = `
create  key        6000/1m
create  anonymous  30/1m
write   key        1200/1m
read    key        6000/1m
login   address    20/1m
password address   10/1m
password link      100/1m
`

// These bounds keep the arithmetic exact, and a request's wait and a client's log short.
const (
	maxLimit    = 1_000_000_000
	maxWindow   = 31 * 24 * time.Hour
	maxLogLimit = 10_000
	maxQueue    = 5 * time.Second // half of an API request's deadline
)

// A rule is one line of the file: whom it covers, and how much each of them may do.
type rule struct {
	clients
	limit     int64 // zero for unlimited
	window    time.Duration
	burst     int64
	algorithm algorithm

	id     uint64 // the same on every node that has this rule
	counts *table
}

// rules holds each class's rules. The first that covers a request decides it.
type rules [len(classNames)][]*rule

func (rs *rules) find(id uint64) *rule {
	for _, class := range rs {
		for _, r := range class {
			if r.id == id {
				return r
			}
		}
	}
	return nil
}

// parse reads a rules file and adds the defaults. Rules that old has too keep their counts.
func parse(data []byte, old *rules) (*rules, error) {
	parsed := new(rules)
	for i, text := range [][]byte{data, []byte(defaults)} {
		err := reload.Lines(text, func(line string) error {
			class, r, err := parseRule(strings.Fields(line))
			if err != nil {
				return err
			}
			if slices.ContainsFunc(parsed[class], func(earlier *rule) bool { return earlier.include(r.clients) }) {
				if i > 0 {
					return nil
				}
				return errors.New("an earlier rule covers all of this rule's requests; put the narrower rule first")
			}
			if kept := old.find(r.id); kept != nil {
				r = kept
			}
			parsed[class] = append(parsed[class], r)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return parsed, nil
}

func parseRule(fields []string) (Class, *rule, error) {
	if len(fields) < 3 {
		return 0, nil, errors.New(`a rule is a class, its clients and a rate, such as "create key 100/1m"`)
	}
	index := slices.Index(classNames[:], strings.ToLower(fields[0]))
	if index < 0 {
		return 0, nil, fmt.Errorf("%.40q is not a class: use %s", fields[0], strings.Join(classNames[:], ", "))
	}
	class, r := Class(index), new(rule)
	var err error
	if r.clients, err = parseClients(fields[1], class); err != nil {
		return 0, nil, err
	}
	if !strings.EqualFold(fields[2], "unlimited") {
		if err := r.parseRate(fields[2]); err != nil {
			return 0, nil, err
		}
		if err := r.parseOptions(fields[3:]); err != nil {
			return 0, nil, err
		}
		r.counts = newTable(r)
	} else if len(fields) > 3 {
		return 0, nil, fmt.Errorf("%.40q has no meaning after unlimited", fields[3])
	}
	r.id = xxhash.Sum64(fmt.Appendf(nil, "%d %d %q %s %d %d %d %d",
		class, r.kind, r.keyID, r.network, r.limit, r.window, r.burst, r.algorithm))
	return class, r, nil
}

var (
	rateSyntax = regexp.MustCompile(`^(\d{1,10})/(\d{0,7})([a-z]+)$`)
	units      = map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hour": time.Hour, "d": 24 * time.Hour, "day": 24 * time.Hour,
	}
)

func (r *rule) parseRate(text string) error {
	parts := rateSyntax.FindStringSubmatch(strings.ToLower(text))
	if parts == nil || units[parts[3]] == 0 {
		return fmt.Errorf("%.40q is not a rate such as 10/s, 100/5m, 1000/h, 5000/d or unlimited", text)
	}
	unit, count := units[parts[3]], int64(1)
	r.limit, _ = strconv.ParseInt(parts[1], 10, 64)
	if parts[2] != "" {
		count, _ = strconv.ParseInt(parts[2], 10, 64)
	}
	if count < 1 || count > int64(maxWindow/unit) {
		return fmt.Errorf("%s: the period must be from 1s to 31d", text)
	}
	r.window = time.Duration(count) * unit
	if most := min(maxLimit, r.window.Microseconds()); r.limit < 1 || r.limit > most {
		return fmt.Errorf("%s: the limit must be from 1 to %d, or unlimited", text, most)
	}
	return nil
}

func (r *rule) parseOptions(options []string) error {
	if len(options) > 0 && !strings.Contains(options[0], "=") {
		index := slices.Index(algorithmNames[:], strings.ReplaceAll(strings.ToLower(options[0]), "_", "-"))
		if index < 0 {
			return fmt.Errorf("%.40q is not an algorithm: use %s", options[0], strings.Join(algorithmNames[:], ", "))
		}
		r.algorithm, options = algorithm(index), options[1:]
	}
	most := int64(0)
	switch r.burst = r.limit; r.algorithm {
	case tokenBucket:
		most = min(maxLimit, 1000*r.limit)
	case leakyBucket:
		r.burst, most = 1+int64(time.Second)/r.interval(), 1+int64(maxQueue)/r.interval()
	case slidingLog:
		if r.limit > maxLogLimit {
			return fmt.Errorf("a sliding-log counts up to %d; use sliding-window for more", maxLogLimit)
		}
	}
	if len(options) == 0 {
		return nil
	}
	text, isBurst := strings.CutPrefix(strings.ToLower(options[0]), "burst=")
	if !isBurst || most == 0 || len(options) > 1 {
		return fmt.Errorf("%.40q: the only option is burst=N, after token-bucket or leaky-bucket", strings.Join(options, " "))
	}
	if r.burst, _ = strconv.ParseInt(text, 10, 64); r.burst < 1 || r.burst > most {
		return fmt.Errorf("%.40q: at this rate the burst must be from 1 to %d", options[0], most)
	}
	return nil
}
