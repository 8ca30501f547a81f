package importer

import (
	"regexp"
	"strings"

	"hopring/internal/lines"
)

// readers has the values of --format.
var readers = map[string]func(*pass, *lines.Reader) error{
	"csv":       (*pass).readTable,
	"urls":      (*pass).readTable,
	"json":      (*pass).readDocument,
	"jsonl":     (*pass).readJSONLines,
	"sql":       (*pass).readSQL,
	"redirects": (*pass).readRedirects,
	"nginx":     (*pass).readNginx,
}

var (
	commentLine = regexp.MustCompile(`(?m)^[ \t]*#.*`)

	sqlStart = regexp.MustCompile(`(?i)^(--|/\*|(set|use|drop|create|insert|replace|lock|start|begin|truncate)[ ;]|(mysqldump|mariadb-dump|warning|enter password):)`)
	sqlBody  = regexp.MustCompile(`(?im)(^|;)\s*(create table|(insert|replace)( +(ignore|delayed))* +into) [^(\n]+(\(|\s(values|set)\b)`)

	nginxStart = regexp.MustCompile(`^(map\s|.*[;{]\s*(#.*)?$)`)
	nginxMap   = regexp.MustCompile(`(?m)(^|[;{}])\s*map\s+["']?\$\S+\s+\$\w+\s*\{`)
	nginxEntry = regexp.MustCompile(`^((volatile|hostnames);\s*)*(default|include|[/~][^\s,;|]*|~\S+|"[/~][^"]*"|'[/~][^']*')\s+("[^"]*"|'[^']*'|[^\s;]+)\s*;(\s|#|$)`)

	redirectsRule = regexp.MustCompile(`(?m)^[ \t]*(/[^\s,;|]*([ \t]+\S+=\S*)*[ \t]+(/|\w+:)\S*([ \t]+\d{3}!?([ \t]+\S+=\S*)*)?|https?://\S+[ \t]+(/|https?://)\S*[ \t]+[23]0\d!?)([ \t]+#.*)?\s*$`)
)

// sniff returns the format of a file, by its start.
func (p *pass) sniff(head []byte) string {
	if format := sniffJSON(head); format != "" {
		return format
	}
	body := withoutComments(head)
	first, _, _ := strings.Cut(body, "\n")
	switch {
	case sqlStart.MatchString(first) && sqlBody.MatchString(body):
		return "sql"
	case nginxEntry.MatchString(body), nginxStart.MatchString(first) && nginxMap.MatchString(body):
		return "nginx"
	case p.mapped.numbered() && strings.Contains(first, "\t") && !splat.MatchString(body): // a table may look like rules
	case redirectsRule.MatchString(first), strings.HasPrefix(first, "/") && redirectsRule.MatchString(body):
		return "redirects"
	}
	return "csv"
}

func withoutComments(head []byte) string {
	return lines.Trim(commentLine.ReplaceAllString(strings.ReplaceAll(string(head), "\r", "\n"), ""))
}
