package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hopring/internal/wire"
)

// linkFlags are the options that shorten sets and links edit changes.
type linkFlags struct {
	flags        *pflag.FlagSet
	expires      *string // nil for never
	status       int
	title        string
	tags         []string
	forwardQuery bool
}

func addLinkFlags(cmd *cobra.Command) *linkFlags {
	l := &linkFlags{flags: cmd.Flags()}
	l.flags.Func("expires", "`when` the link ends: a last day in UTC such as 2040-01-31, an RFC 3339 time, a duration such as 30d, or never", l.setExpiry)
	l.flags.IntVar(&l.status, "status", 302, "redirect status: 301, 302, 307 or 308")
	l.flags.StringVar(&l.title, "title", "", "a title for the link")
	l.flags.StringArrayVar(&l.tags, "tag", nil, "a `tag`; repeat it for more")
	l.flags.BoolVar(&l.forwardQuery, "forward-query", false, "add the visitor's query parameters to the destination")
	return l
}

func (l *linkFlags) setExpiry(text string) error {
	if l.expires = nil; text == "never" {
		return nil
	}
	at, err := expiry.parse(text)
	if err != nil {
		return fmt.Errorf("%w, or never", err)
	}
	l.expires = &at
	return nil
}

// givenTags leaves out empty ones, so that --tag "" stands for none.
func (l *linkFlags) givenTags() []string {
	return slices.DeleteFunc(slices.Clone(l.tags), func(tag string) bool { return tag == "" })
}

func (l *linkFlags) newLink() wire.NewLink {
	return wire.NewLink{ExpiresAt: l.expires, RedirectStatus: &l.status, Title: l.title, Tags: l.givenTags(), ForwardQuery: l.forwardQuery}
}

// patch holds the options that were given.
func (l *linkFlags) patch() map[string]any {
	return givenOptions(l.flags, []option{
		{"expires", "expires_at", l.expires}, {"status", "redirect_status", l.status}, {"title", "title", l.title},
		{"tag", "tags", l.givenTags()}, {"forward-query", "forward_query", l.forwardQuery},
	})
}

// An option is a flag, and the field of a merge patch that it sets.
type option struct {
	flag, field string
	value       any
}

func givenOptions(flags *pflag.FlagSet, options []option) map[string]any {
	patch := map[string]any{}
	for _, o := range options {
		if flags.Changed(o.flag) {
			patch[o.field] = o.value
		}
	}
	return patch
}
