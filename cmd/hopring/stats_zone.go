package main

import (
	"errors"
	"net/url"
	"os"
	"strings"

	"hopring/internal/clicks"
	"hopring/internal/wire"
)

// localZone returns the IANA name of this machine's zone, or "" if that is UTC or has none.
func localZone() string {
	name, set := os.LookupEnv("TZ")
	if name = strings.TrimPrefix(name, ":"); !set {
		name = "/etc/localtime"
	}
	if target, err := os.Readlink(name); err == nil && !strings.Contains(name, "zoneinfo/") {
		name = target
	}
	if _, below, found := strings.Cut(name, "zoneinfo/"); found {
		name = below
	}
	if _, err := clicks.LoadCalendar(name); err != nil || strings.TrimPrefix(name, "Etc/") == "UTC" {
		return ""
	}
	return name
}

// inZone reads statistics. If a zone was only assumed and the node refuses it, as the first release
// does any, it reads them in UTC.
func inZone[T any](query url.Values, assumed bool, read func() (T, error)) (T, error) {
	answer, err := read()
	if p, refused := errors.AsType[*wire.Problem](err); refused && p.Field == "tz" {
		if assumed {
			query.Del("tz")
			return read()
		}
		if strings.Contains(p.Detail, "unknown parameter") {
			p.Detail = "tz: this node's release has statistics only in UTC; upgrade it, or leave the flag out"
		}
	}
	return answer, err
}
