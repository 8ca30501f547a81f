package pipeline

import (
	"fmt"
	"slices"

	"hopring/internal/linkkey"
)

// ClickHouse takes 256 KiB and 50,000 elements in a query.
const (
	conditionBytes = 240 << 10
	conditionKeys  = 24_000
)

// conditions select the rows of the keys between them, each those of one namespace.
func conditions(keys []string) (all []string) {
	codes := map[string][]string{}
	for _, flat := range keys {
		key := linkkey.Unflatten(flat)
		codes[key.Namespace] = append(codes[key.Namespace], key.Code)
	}
	for namespace, rest := range codes {
		// In order, each condition reads a stretch of the table that no other does.
		slices.Sort(rest)
		for rest = slices.Compact(rest); len(rest) > 0; {
			var list []byte
			n := 0
			for ; n < min(len(rest), conditionKeys) && len(list) < conditionBytes; n++ {
				list = appendLiteral(append(list, ','), rest[n])
			}
			all = append(all, fmt.Sprintf("namespace = %s AND code IN (%s)", appendLiteral(nil, namespace), list[1:]))
			rest = rest[n:]
		}
	}
	return all
}

// appendLiteral escapes every byte but letters and digits.
func appendLiteral(dst []byte, text string) []byte {
	dst = append(dst, '\'')
	for _, b := range []byte(text) {
		if '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z' {
			dst = append(dst, b)
		} else {
			dst = fmt.Appendf(dst, `\x%02x`, b)
		}
	}
	return append(dst, '\'')
}
