package importer

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A node refuses a link with more than these, which count characters but for the number of tags.
const maxTitle, maxTags, maxTag = 512, 20, 64

// title returns as much of a title as a link can hold.
func (c *cells) title() string {
	text := c.column(c.index[title])
	if !c.own {
		text = strings.ReplaceAll(c.prose(title), "\r\n", "\n")
	}
	plain := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r) {
			return ' '
		}
		return r
	}, text)
	if plain != text {
		c.notice("title: its control characters become spaces")
	}
	if n := utf8.RuneCountInString(plain); n > maxTitle {
		c.notice("title: has %d characters, and is cut to %d", n, maxTitle)
		return string([]rune(plain)[:maxTitle])
	}
	return plain
}

// tags returns those that a link can hold.
func (c *cells) tags() (kept []string) {
	text, separators := c.prose(tags), "|"
	if !c.pipeTags && !strings.Contains(text, "|") {
		separators = ",;"
	}
	list, distinct, dropped := splitList(text, separators), map[string]bool{}, 0
	for _, tag := range list {
		if utf8.RuneCountInString(tag) > maxTag || strings.ContainsFunc(tag, unicode.IsControl) || len(distinct) == maxTags && !distinct[tag] {
			dropped++
		} else {
			kept, distinct[tag] = append(kept, tag), true
		}
	}
	if dropped > 0 {
		c.notice("tags: %d of %d are left out, as a link holds %d, each of up to %d characters on one line", dropped, len(list), maxTags, maxTag)
	}
	return kept
}

// splitList reads a JSON array of strings or of objects with names, or else splits the text.
func splitList(text, separators string) (list []string) {
	var array []any
	if !strings.HasPrefix(text, "[") || json.Unmarshal([]byte(text), &array) != nil {
		for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
			array = append(array, item)
		}
	}
	for _, item := range array {
		if object, ok := item.(map[string]any); ok {
			item = object["name"]
		}
		if name := strings.TrimSpace(fmt.Sprint(item)); item != nil && name != "" {
			list = append(list, name)
		}
	}
	return list
}
