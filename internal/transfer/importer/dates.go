package importer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const dayFirst, monthFirst, yearFirst = "dmy", "mdy", "ymd"

var (
	errDate = errors.New("is not a date such as 2024-08-15 15:03:56")

	compactSyntax = regexp.MustCompile(`^((?:19|20|21)\d\d)(\d\d)(\d\d)(?:[t ]?(\d\d)(\d\d)(\d\d)(\D.*)?)?$`)
	clockSyntax   = regexp.MustCompile(`(?:t|\b)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s*(?:([ap])\.?m\b\.?)?` +
		`\s*(z|utc|gmt)?\s*(?:([+-])(\d\d?):?(\d\d)?(?:\s*[a-z]{3,5}\b|\s*\(.*\))?)?`)
	daySyntax = regexp.MustCompile(`\d+|\pL+`)
	fillers   = []string{"at", "of", "st", "nd", "rd", "th", "年", "月", "日"}
)

// dates reads the dates of one file. Without an order it collects what they show about theirs.
type dates struct {
	order string
	zone  *time.Location

	shown    []string // orders in which alone some date is valid
	doubt    error    // about the first date that is valid in two
	zoneless bool
}

// settle returns the order for the second pass. One date with a day past 12 decides for all.
func (d *dates) settle() (string, error) {
	if len(d.shown) == 1 {
		return d.shown[0], nil
	}
	return d.order, d.doubt
}

func (d *dates) parse(at Position, text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t, err = d.parseLoosely(at, text)
	}
	if t = t.UTC(); err == nil && (t.Year() < 1 || t.Year() > 9999) {
		return time.Time{}, errDate
	}
	return t, err
}

func (d *dates) parseLoosely(at Position, original string) (time.Time, error) {
	text := strings.Join(strings.Fields(strings.ToLower(original)), " ")
	if strings.Trim(text, "0-: ") == "" { // MySQL's way of saying none
		return time.Time{}, nil
	}
	if compactSyntax.MatchString(text) {
		text = strings.TrimSuffix(compactSyntax.ReplaceAllString(text, "$1-$2-$3 $4:$5:$6$7"), " ::")
	} else if n, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64); err == nil {
		return d.fromNumber(n)
	}
	clock := clockSyntax.FindStringSubmatch(text)
	if clock == nil {
		clock = make([]string, clockSyntax.NumSubexp()+1)
	}
	day, err := d.parseDay(at, original, strings.Replace(text, clock[0], " ", 1))
	if err != nil {
		return day, err
	}
	hour, minute, second, milli := number(clock[1]), number(clock[2]), number(clock[3]), number((clock[4] + "000")[:3])
	offsetHours, offsetMinutes := number(clock[8]), number(clock[9])
	if hour > 23 || clock[5] != "" && hour > 12 || minute > 59 || second > 59 || offsetHours > 14 || offsetMinutes > 59 {
		return time.Time{}, errDate
	}
	switch clock[5] {
	case "a":
		hour %= 12
	case "p":
		hour = hour%12 + 12
	}
	zone := d.zone
	if clock[6]+clock[7] != "" {
		zone = time.FixedZone("", number(clock[7]+"1")*(offsetHours*60+offsetMinutes)*60)
	} else {
		d.zoneless = true
	}
	return time.Date(day.Year(), day.Month(), day.Day(), hour, minute, second, milli*1e6, zone), nil
}

// fromNumber reads a spreadsheet's days, or Unix time. Their likely ranges do not meet.
func (d *dates) fromNumber(n float64) (time.Time, error) {
	switch {
	case 25_569 <= n && n < 110_000:
		d.zoneless = true
		return time.Date(1899, 12, 30+int(n), 0, 0, int(math.Round((n-math.Trunc(n))*86400)), 0, d.zone), nil
	case 1e8 <= n && n < 1e10:
		return time.UnixMilli(int64(math.Round(n * 1000))), nil
	case 1e11 <= n && n < 1e13:
		return time.UnixMilli(int64(n)), nil
	}
	return time.Time{}, errDate
}

// parseDay reads what is left of a date without its time.
func (d *dates) parseDay(at Position, original, text string) (time.Time, error) {
	var parts []string
	named := -1 // the place of a month's name
	for _, word := range daySyntax.FindAllString(text, -1) {
		if month := findName(word, 12, func(i int) string { return time.Month(i + 1).String() }); month >= 0 {
			named, word = len(parts), strconv.Itoa(month+1)
		} else if slices.Contains(fillers, word) || findName(word, 7, func(i int) string { return time.Weekday(i).String() }) >= 0 {
			continue
		} else if number(word) == 0 && word != "00" {
			return time.Time{}, fmt.Errorf("has %q, which is not a month in English, UTC or an offset such as +02:00", word)
		}
		parts = append(parts, word)
	}
	if len(parts) != 3 {
		return time.Time{}, errDate
	}
	switch {
	case len(parts[0]) == 4:
		return calendarDay(parts, yearFirst)
	case named == 0:
		return calendarDay(parts, monthFirst)
	case named == 1:
		return calendarDay(parts, dayFirst)
	case d.order != "":
		return calendarDay(parts, d.order)
	case strings.Contains(text, parts[0]+"."): // no country writes the month first with points
		return calendarDay(parts, dayFirst)
	case len(parts[2]) == 2 && strings.Contains(text, parts[0]+"-"):
		d.doubt = cmp.Or(d.doubt, fmt.Errorf("%s: %q may have its year first or last; give --date-order ymd, dmy or mdy", at, original))
		return time.Time{}, errDate
	}
	asDay, notDay := calendarDay(parts, dayFirst)
	asMonth, notMonth := calendarDay(parts, monthFirst)
	switch {
	case notDay == nil && notMonth != nil:
		d.show(dayFirst)
	case notDay != nil && notMonth == nil:
		d.show(monthFirst)
		return asMonth, nil
	case !asDay.Equal(asMonth) && d.doubt == nil:
		d.doubt = fmt.Errorf("%s: %q may be %s or %s, and the other dates do not settle it; give --date-order dmy or mdy",
			at, original, asDay.Format("2 January"), asMonth.Format("2 January"))
	}
	return asDay, notDay
}

func (d *dates) show(order string) {
	if !slices.Contains(d.shown, order) {
		d.shown = append(d.shown, order)
	}
}

func calendarDay(parts []string, order string) (time.Time, error) {
	part := func(letter string) string { return parts[strings.Index(order, letter)] }
	year := part("y")
	if len(year) == 2 {
		year = "20" + year
	}
	day, err := time.Parse("2006 1 2", year+" "+part("m")+" "+part("d"))
	if err != nil {
		return day, fmt.Errorf("is not a day of the calendar in the order %s", order)
	}
	return day, nil
}

// findName returns which of n names starts with word, or -1.
func findName(word string, n int, name func(int) string) int {
	for i := range n {
		if len(word) >= 3 && strings.HasPrefix(strings.ToLower(name(i)), word) {
			return i
		}
	}
	return -1
}

// number is 0 for a part that is absent.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
