package linkcheck

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// maxRobots is the least that RFC 9309 lets a crawler read.
const maxRobots = 500 << 10

// rules are what a robots.txt asks of Agent.
type rules struct {
	lines []rule
	delay time.Duration
}

type rule struct {
	// pattern is spelled as by sameSpelling, but * stands for any text.
	pattern     string
	allow, ends bool
}

// parseRobots follows RFC 9309, and reads Crawl-delay. It passes over lines that it does not understand.
// temoto/robotstxt predates the RFC: it drops a whole file for one such line, matches a pattern in the
// middle of a path, and compares escapes as they are written.
func parseRobots(file []byte) rules {
	if len(file) > maxRobots {
		file = file[:bytes.LastIndexAny(file[:maxRobots], "\r\n")+1] // half a rule would mean something else
	}
	var ours, anyones rules
	var named, forUs, forAnyone, inRules bool
	for line := range strings.FieldsFuncSeq(strings.TrimPrefix(string(file), "\uFEFF"), func(r rune) bool { return r == '\r' || r == '\n' }) {
		line, _, _ = strings.Cut(line, "#")
		key, value, _ := strings.Cut(line, ":")
		key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
		if key == "user-agent" {
			if inRules {
				forUs, forAnyone, inRules = false, false, false
			}
			token := value[:strings.IndexAny(value+" ", "/ \t")]
			forUs, forAnyone = forUs || strings.EqualFold(token, Agent), forAnyone || token == "*"
			named = named || forUs
			continue
		}
		inRules = inRules || key == "allow" || key == "disallow"
		if forUs {
			ours.add(key, value)
		}
		if forAnyone {
			anyones.add(key, value)
		}
	}
	if named {
		return ours
	}
	return anyones
}

func (r *rules) add(key, value string) {
	switch {
	case key == "crawl-delay":
		if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
			r.delay = max(r.delay, time.Duration(min(seconds, 1e6)*float64(time.Second)))
		}
	case (key == "allow" || key == "disallow") && value != "":
		pattern, ends := strings.CutSuffix(value, "$")
		r.lines = append(r.lines, rule{plainQuery(sameSpelling(pattern, "$")), key == "allow", ends})
	}
}

// allows takes a path with its query. The longest rule that matches decides, and Allow wins a tie.
func (r rules) allows(path string) bool {
	path = sameSpelling(path, "$*")
	plain, allowed, longest := plainQuery(path), true, -1
	for _, line := range r.lines {
		length := len(line.pattern)
		if line.ends {
			length++
		}
		if (length > longest || length == longest && line.allow) && (line.matches(path) || plain != path && line.matches(plain)) {
			allowed, longest = line.allow, length
		}
	}
	return allowed || path == robotsPath
}

func (r rule) matches(path string) bool {
	part, pattern, more := strings.Cut(r.pattern, "*")
	path, ok := strings.CutPrefix(path, part)
	for ok && more {
		if part, pattern, more = strings.Cut(pattern, "*"); !more && r.ends {
			return strings.HasSuffix(path, part)
		}
		_, path, ok = strings.Cut(path, part)
	}
	return ok && (!r.ends || path == "")
}

// size is about what the rules take in memory.
func (r rules) size() (size int) {
	for _, line := range r.lines {
		size += 48 + len(line.pattern)
	}
	return size
}

// sameSpelling unescapes what needs no escape, and escapes the signs given and whatever a URL cannot hold.
func sameSpelling(path, signs string) string {
	out := make([]byte, 0, len(path))
	for i := 0; i < len(path); i++ {
		c := path[i]
		escape := c <= ' ' || c > '~' || strings.IndexByte("\"%'<>\\^`{|}", c) >= 0 || strings.IndexByte(signs, c) >= 0
		if c == '%' && i+2 < len(path) {
			if n, err := strconv.ParseUint(path[i+1:i+3], 16, 8); err == nil {
				c, i = byte(n), i+2
				escape = !unreserved(c)
			}
		}
		if escape {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

var querySigns = strings.NewReplacer("%3A", ":", "%2F", "/")

// plainQuery is for a URL within a query, which the RFC takes for the same whether or not it is escaped.
func plainQuery(path string) string {
	if before, query, ok := strings.Cut(path, "?"); ok {
		return before + "?" + querySigns.Replace(query)
	}
	return path
}

func unreserved(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-._~", c) >= 0
}
