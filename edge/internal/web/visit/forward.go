package visit

import (
	"bytes"
	"fmt"
	"net/url"
)

// Forward adds a visit's query to a destination, before its fragment. Parameters keep their order
// and spelling, and a visitor cannot override one that the destination has.
func Forward(destination, query []byte) []byte {
	if len(query) == 0 {
		return destination
	}
	base, _, _ := bytes.Cut(destination, []byte("#"))
	_, stored, hasQuery := bytes.Cut(base, []byte("?"))
	taken := map[string]bool{}
	for parameter := range bytes.SplitSeq(stored, []byte("&")) {
		taken[nameOf(parameter)] = len(parameter) > 0
	}

	out := append(make([]byte, 0, len(destination)+len(query)+1), base...)
	for parameter := range bytes.SplitSeq(query, []byte("&")) {
		if len(parameter) == 0 || taken[nameOf(parameter)] {
			continue
		}
		if !hasQuery {
			out, hasQuery = append(out, '?'), true
		} else if len(out) > len(base) || len(stored) > 0 && !bytes.HasSuffix(stored, []byte("&")) {
			out = append(out, '&')
		}
		for _, c := range parameter {
			// What a browser would have escaped, and a header cannot carry.
			if c <= ' ' || c > '~' || c == '#' {
				out = fmt.Appendf(out, "%%%02X", c)
			} else {
				out = append(out, c)
			}
		}
	}
	return append(out, destination[len(base):]...)
}

func nameOf(parameter []byte) string {
	name, _, _ := bytes.Cut(parameter, []byte("="))
	if decoded, err := url.QueryUnescape(string(name)); err == nil {
		return decoded
	}
	return string(name)
}
