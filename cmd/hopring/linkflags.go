package main

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hopring/internal/wire"
)

// linkFlags are the options that shorten sets and links edit changes.
type linkFlags struct {
	link     wire.NewLink
	deciding decidingFlags
}

func addLinkFlags(cmd *cobra.Command) *linkFlags {
	l, flags := new(linkFlags), cmd.Flags()
	flags.Func("expires", "`when` the link ends: a last day in UTC such as 2040-01-31, an RFC 3339 time, a duration such as 30d, or never", func(text string) (err error) {
		l.link.ExpiresAt, err = expiry.parseUnless("never", text)
		return err
	})
	l.link.RedirectStatus = flags.Int("status", 302, "redirect status: 301, 302, 307 or 308")
	flags.StringVar(&l.link.Title, "title", "", "a title for the link")
	flags.StringArrayVar(&l.link.Tags, "tag", nil, "a `tag`; repeat it for more")
	flags.BoolVar(&l.link.ForwardQuery, "forward-query", false, "add the visitor's query parameters to the destination")
	l.deciding.add(cmd, &l.link)
	return l
}

// newLink may read files and ask for a password, so it is called once.
func (l *linkFlags) newLink(cmd *cobra.Command) (wire.NewLink, error) {
	// --tag "" stands for none.
	l.link.Tags = slices.DeleteFunc(l.link.Tags, func(tag string) bool { return tag == "" })
	err := l.deciding.load(cmd)
	return l.link, err
}

// patch is newLink for an edit, with only the options that were given.
func (l *linkFlags) patch(cmd *cobra.Command) (map[string]any, error) {
	link, err := l.newLink(cmd)
	if err != nil {
		return nil, err
	}
	patch := givenOptions(cmd.Flags(), []option{
		{"expires", "expires_at", link.ExpiresAt}, {"status", "redirect_status", link.RedirectStatus}, {"title", "title", link.Title},
		{"tag", "tags", link.Tags}, {"forward-query", "forward_query", link.ForwardQuery},
	})
	l.deciding.addTo(patch, cmd.Flags())
	return patch, nil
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
