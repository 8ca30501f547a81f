package workload

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// logged is a request as an access log has it.
type logged struct {
	Time      time.Time `json:"time"`
	Method    string    `json:"method"`
	Path      string    `json:"path"`
	Status    int       `json:"status"`
	UserAgent string    `json:"user_agent"`
	Referrer  string    `json:"referrer"`
}

// click reports false for all but a visitor's redirect.
func (l logged) click() (Click, bool) {
	u, err := url.ParseRequestURI(l.Path)
	if err != nil || l.Method != http.MethodGet || !isRedirect(l.Status) {
		return Click{}, false
	}
	code := norm.NFC.String(strings.Trim(u.Path, "/")) // as a node reads it
	c := Click{Time: float64(l.Time.UnixMicro()) / 1e6, Code: code, UserAgent: l.UserAgent, Referrer: l.Referrer}
	return c, c.Code != "" && c.Code != "console" && utf8.ValidString(c.Code) && c.sendable()
}

// isOwnLog holds for the node's other lines too, which may share a file with its access log.
func isOwnLog(text string) bool {
	var line struct{ Level, Msg, Code string }
	return json.Unmarshal([]byte(text), &line) == nil && line.Level != "" && line.Msg != "" && line.Code == ""
}

func parseOwnLog(text string) (l logged, err error) {
	if err := decode(text, &l); err != nil {
		return logged{}, err
	}
	return l, nil
}

const quoted = `"((?:[^"\\]|\\.)*)"`

var (
	// Fields may follow, as in the "main" format that nginx's own packages set up.
	combinedLine = regexp.MustCompile(`^\S+ .*? \[(\d\d/[^\]]+)\] ` + quoted + ` (\d{3}) \S+ ` + quoted + ` ` + quoted)
	escape       = regexp.MustCompile(`\\(x[[:xdigit:]]{2}|["\\])`)
)

func parseCombined(text string) (l logged, err error) {
	fields := combinedLine.FindStringSubmatch(text)
	if fields == nil {
		return l, errors.New("expected a JSON object, or a line of nginx's combined log; unpack a compressed log first")
	}
	if l.Time, err = time.Parse("02/Jan/2006:15:04:05 -0700", fields[1]); err != nil {
		return l, fmt.Errorf("%.40q is not a time", fields[1])
	}
	if request := strings.Fields(fields[2]); len(request) >= 2 {
		l.Method, l.Path = request[0], unescape(request[1])
	}
	l.Status, _ = strconv.Atoi(fields[3]) // digits
	l.Referrer, l.UserAgent = unescape(fields[4]), unescape(fields[5])
	return l, nil
}

// unescape returns a copy, so that a click does not keep its whole line in memory.
func unescape(field string) string {
	if field == "-" {
		return ""
	}
	return strings.Clone(escape.ReplaceAllStringFunc(field, func(e string) string {
		b, _ := strconv.Unquote(`"` + e + `"`) // each match is an escape of Go's too
		return b
	}))
}
