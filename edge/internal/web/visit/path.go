package visit

import (
	"bytes"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"hopring/edge/internal/policy/validate"
)

// maxDecodings is more than any chain of proxies and frameworks applies to a path.
const maxDecodings = 4

// A Parent is a code that a path may lie below, and the rest of that path from its slash on.
type Parent struct{ Code, Rest []byte }

// Nested reports whether a path without its first slash may have parents.
func Nested(path []byte) bool { return bytes.IndexByte(path, '/') > 0 }

// Parents lists the codes that a path without its first slash lies below, the longest first.
func Parents(path []byte) (parents []Parent) {
	for i, c := range path[:min(len(path), 3*maxBytes+1)] {
		if c != '/' {
			continue
		}
		code, err := url.PathUnescape(string(path[:i]))
		if err != nil {
			code = string(path[:i])
		}
		code = norm.NFC.String(code)
		if i == 0 || path[i-1] == '/' || !utf8.ValidString(code) || utf8.RuneCountInString(code) > validate.MaxAlias || strings.ContainsFunc(code, unicode.IsControl) {
			break // nor is any longer one a code
		}
		parents = append(parents, Parent{[]byte(code), path[i:]})
	}
	slices.Reverse(parents)
	return parents
}

// ForwardPath adds rest, which starts with a slash, to the path of a destination that has a host. It
// reports false if a browser or a server could take rest to climb above that path.
func ForwardPath(destination, rest []byte) ([]byte, bool) {
	if len(rest) == 0 {
		return destination, true
	}
	end := len(destination)
	if i := bytes.IndexAny(destination, "?#"); i >= 0 {
		end = i
	}
	if !validate.HasHost(string(destination)) || climbs(rest) {
		return nil, false
	}
	out := append(make([]byte, 0, len(destination)+len(rest)), bytes.TrimSuffix(destination[:end], []byte("/"))...)
	// A server may take a path that starts with two slashes for another host's.
	out = append(out, '/')
	for _, c := range bytes.TrimLeft(rest, "/") {
		if c <= ' ' || c > '~' || strings.IndexByte("\"#<>?\\`{}", c) >= 0 {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return append(out, destination[end:]...), true
}

// climbs looks for a segment of two dots, however it is escaped. Some servers also split at a backslash,
// end a segment at a semicolon, drop blanks, or fold wide characters to ASCII.
func climbs(path []byte) bool {
	for decodings := 0; ; decodings++ {
		decoded := unescapeLeniently(path)
		if len(decoded) == len(path) {
			break
		} else if decodings == maxDecodings {
			return true
		}
		path = decoded
	}
	for segment := range bytes.FieldsFuncSeq(norm.NFKC.Bytes(path), func(r rune) bool { return r == '/' || r == '\\' }) {
		if end := bytes.IndexAny(segment, ";?#\x00"); end >= 0 {
			segment = segment[:end]
		}
		segment = bytes.Map(func(r rune) rune {
			if r <= ' ' {
				return -1
			}
			return r
		}, segment)
		if string(segment) == ".." {
			return true
		}
	}
	return false
}

// unescapeLeniently leaves a percent sign that starts no escape, as servers do.
func unescapeLeniently(path []byte) []byte {
	out := make([]byte, 0, len(path))
	for i := 0; i < len(path); i++ {
		c := path[i]
		if c == '%' && i+2 < len(path) {
			if decoded, err := url.PathUnescape(string(path[i : i+3])); err == nil {
				c, i = decoded[0], i+2
			}
		}
		out = append(out, c)
	}
	return out
}
