package visit

import (
	"bytes"

	"github.com/valyala/fasthttp"
)

// HasParameter reports whether a request's query has a parameter with a value. Only a query with an
// escape or a fragment is worth parsing.
func HasParameter(ctx *fasthttp.RequestCtx, name, value []byte) bool {
	_, query, _ := bytes.Cut(ctx.Request.Header.RequestURI(), []byte("?"))
	found, start, equals := false, 0, -1
	for i := 0; i <= len(query); i++ {
		switch {
		case i == len(query) || query[i] == '&':
			if equals < start {
				equals = i
			}
			found = found || string(query[start:equals]) == string(name) && string(query[min(equals+1, i):i]) == string(value)
			start = i + 1
		case query[i] == '=' && equals < start:
			equals = i
		case query[i] == '%' || query[i] == '+' || query[i] == '#':
			return parsedHas(ctx.QueryArgs(), name, value)
		}
	}
	return found
}

func parsedHas(args *fasthttp.Args, name, value []byte) bool {
	for hasName, hasValue := range args.All() {
		if bytes.Equal(hasName, name) && bytes.Equal(hasValue, value) {
			return true
		}
	}
	return false
}
