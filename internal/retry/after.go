package retry

import (
	"net/http"
	"strconv"
	"time"
)

// After reads a Retry-After header, of seconds or a date, as a wait from 0 to longest.
func After(header string, now time.Time, longest time.Duration) (wait time.Duration, ok bool) {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, longest), true
	}
	at, err := http.ParseTime(header)
	return min(max(at.Sub(now), 0), longest), err == nil
}
