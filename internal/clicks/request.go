package clicks

import "bytes"

const maxHostBytes = 253

// A request is what the headers say about a click. Its slices point into them.
type request struct {
	referrer, country []byte
	prefetch          bool
}

// scanHeaders makes one pass over the raw lines. Asking fasthttp would take a pass for each name,
// and its iterator parses every cookie. countryHeader is in lower case, with its colon.
func scanHeaders(raw []byte, countryHeader string) (r request) {
	for len(raw) > 0 {
		end := bytes.IndexByte(raw, '\n')
		if end < 0 {
			break
		}
		line := raw[:end]
		switch lower(raw[0]) {
		case 'r':
			if value := valueOf(line, "referer:"); value != nil {
				r.referrer = authority(value)
			}
		case 's':
			r.prefetch = r.prefetch || speculative(valueOf(line, "sec-purpose:"))
		case 'p':
			r.prefetch = r.prefetch || speculative(valueOf(line, "purpose:"))
		case 'x':
			r.prefetch = r.prefetch || speculative(valueOf(line, "x-purpose:")) || speculative(valueOf(line, "x-moz:"))
		}
		if countryHeader != "" {
			if value := valueOf(line, countryHeader); value != nil {
				r.country = value
			}
		}
		raw = raw[end+1:]
	}
	return r
}

// Prefetch reports whether a request's raw headers say that nobody has asked for it yet.
func Prefetch(raw []byte) bool { return scanHeaders(raw, "").prefetch }

// valueOf returns what follows name, or nil if the line is another header's.
func valueOf(line []byte, name string) []byte {
	if len(line) < len(name) || line[len(name)-1] != ':' {
		return nil
	}
	for i := range len(name) {
		if lower(line[i]) != name[i] {
			return nil
		}
	}
	return bytes.TrimSpace(line[len(name):])
}

// speculative knows "prefetch", "prerender" and "preview".
func speculative(purpose []byte) bool {
	return len(purpose) > 3 && bytes.EqualFold(purpose[:3], []byte("pre"))
}

// authority cuts a URL down to the part that holds its host.
func authority(url []byte) []byte {
	if slash := bytes.IndexByte(url, '/'); slash > 0 && url[slash-1] == ':' {
		url = bytes.TrimPrefix(url[slash+1:], []byte("/"))
	}
	if slash := bytes.IndexByte(url, '/'); slash >= 0 {
		url = url[:slash]
	}
	return url[:min(len(url), maxHostBytes+1)]
}

var other = []byte(Other)

// cleanHost turns an authority into a lower-case host in place. Anything but a host becomes Other,
// so a client cannot put markup or control characters into the statistics.
func cleanHost(text []byte) []byte {
	for i, c := range text {
		switch c = lower(c); {
		case 'a' <= c && c <= 'z', '0' <= c && c <= '9', c == '.', c == '-', c == '_':
			text[i] = c
		case i > 0 && (c == '?' || c == '#' || c == ':' && len(bytes.TrimLeft(text[i+1:], "0123456789")) == 0):
			return text[:i]
		default:
			return other
		}
	}
	if len(text) > maxHostBytes {
		return other
	}
	return text
}

// CountryCode accepts two letters in either case, but not the XX and ZZ that proxies use for unknown.
func CountryCode[T string | []byte](text T) (code [2]byte) {
	if len(text) != 2 {
		return code
	}
	a, b := lower(text[0])-'a', lower(text[1])-'a'
	if a >= 26 || b >= 26 || a == b && (a == 'x'-'a' || a == 'z'-'a') {
		return code
	}
	return [2]byte{'A' + a, 'A' + b}
}
