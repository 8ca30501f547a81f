package pipeline

import (
	"fmt"
	"slices"

	"hopring/internal/linkkey"
)

// ClickHouse takes 256 KiB and 50,000 elements in a query.
const (
	conditionBytes      = 240 << 10
	conditionCodes      = 30_000
	conditionNamespaces = 100
)

// A spelling is a way to write a set of codes.
type spelling struct{ format, separator string }

var (
	// ClickHouse parses one text several times faster than a list. A mutation may have no subquery.
	packed = spelling{`(SELECT arrayJoin(splitByChar('\0', '%s')))`, `\0`}
	listed = spelling{`('%s')`, `','`}
)

// conditions select the rows of the keys between them, and no row twice.
func (s spelling) conditions(keys []string) (all []string) {
	codes := map[string][]string{}
	for _, flat := range keys {
		key := linkkey.Unflatten(flat)
		codes[key.Namespace] = append(codes[key.Namespace], key.Code)
	}
	const or = " OR "
	var terms []byte
	var termCount, codeCount int
	cut := func() {
		if termCount > 0 {
			all = append(all, "("+string(terms[len(or):])+")")
		}
		terms, termCount, codeCount = terms[:0], 0, 0
	}
	for namespace, rest := range codes {
		// In order, each condition reads a stretch of the table that no other does.
		slices.Sort(rest)
		for rest = slices.Compact(rest); len(rest) > 0; {
			if len(terms) >= conditionBytes || codeCount == conditionCodes || termCount == conditionNamespaces {
				cut()
			}
			var set []byte
			n := 0
			for ; n < len(rest) && codeCount < conditionCodes && len(terms)+len(set) < conditionBytes; n, codeCount = n+1, codeCount+1 {
				set = escape(append(set, s.separator...), rest[n])
			}
			terms = fmt.Appendf(terms, or+"namespace = '%s' AND code >= '%s' AND code <= '%s' AND code IN "+s.format,
				escape(nil, namespace), escape(nil, rest[0]), escape(nil, rest[n-1]), set[len(s.separator):])
			termCount, rest = termCount+1, rest[n:]
		}
	}
	cut()
	return all
}

// escape leaves only letters and digits as they are.
func escape(dst []byte, text string) []byte {
	for _, b := range []byte(text) {
		if '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z' {
			dst = append(dst, b)
		} else {
			dst = fmt.Appendf(dst, `\x%02x`, b)
		}
	}
	return dst
}
