package workload

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// BrowserAgent is the User-Agent of every visit that is not from a trace.
const BrowserAgent = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36"

// ParseHeaders reads lines of the form "Name: value". Its errors leave out values, which may be secret.
func ParseHeaders(lines []string) (http.Header, error) {
	headers := http.Header{}
	for _, line := range lines {
		name, value, ok := strings.Cut(line, ":")
		name, value = http.CanonicalHeaderKey(name), strings.Trim(value, " \t")
		switch {
		case !ok || !httpguts.ValidHeaderFieldName(name):
			return nil, errors.New(`expected a name, a colon and a value, as in "Accept-Language: de"`)
		case !httpguts.ValidHeaderFieldValue(value):
			return nil, fmt.Errorf("%s has a control character in it", name)
		case name == "Content-Length" || name == "Transfer-Encoding":
			return nil, fmt.Errorf("a visit has no body, and so no %s", name)
		case name == "Host" && (headers[name] != nil || value == "" || !httpguts.ValidHostHeader(value)):
			return nil, errors.New("give one Host, in ASCII and without http://")
		}
		headers.Add(name, value)
	}
	return headers, nil
}

// visitor holds the headers that every visit carries.
type visitor struct {
	given http.Header
	host  string
	// rest is all but Host, as it is sent.
	rest string
}

func newVisitor(given http.Header) visitor {
	var rest strings.Builder
	_ = given.WriteSubset(&rest, map[string]bool{"Host": true}) // memory takes it all
	return visitor{given, given.Get("Host"), rest.String()}
}

// own returns a visit's own header, unless a given one takes its place.
func (v visitor) own(name, value string) string {
	if v.given[name] != nil {
		return ""
	}
	return header(name, value)
}

func (v visitor) appendHeaders(dst []byte, host, own string) []byte {
	dst = append(append(dst, cmp.Or(v.host, host)...), "\r\n"...)
	return append(append(append(dst, own...), v.rest...), "\r\n"...)
}

func header(name, value string) string {
	if value == "" {
		return ""
	}
	return name + ": " + value + "\r\n"
}
