package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/wire"
	"hopring/store"
)

// stateLimited is that of a link whose clicks may or may not be used up.
const stateLimited = "limited"

func linkState(link wire.Link) string {
	switch {
	case link.DomainRemoved:
		return "domain removed"
	case link.Expired || link.LongURL == "":
		return "expired"
	case link.Disabled:
		return "disabled"
	case link.Blocked != nil && !link.Blocked.Partly:
		return "blocked"
	case link.StartsAt.After(time.Now()):
		return "not started"
	case link.MaxClicks > 0 && link.ClicksLeft == nil:
		return stateLimited
	case link.MaxClicks > 0 && *link.ClicksLeft == 0:
		return "used up"
	case link.Blocked != nil:
		return "partly blocked"
	case isBroken(link):
		return "broken"
	}
	return "active"
}

// maxLimitReads bounds the links that one list reads singly, since a page lacks their clicks left.
const maxLimitReads = 100

// listStates gives the states of the links in a list.
type listStates struct {
	reads int
	// unsure is set once a link has been left as stateLimited.
	unsure bool
}

func (s *listStates) of(ctx context.Context, c *client.Client, link wire.Link) string {
	if linkState(link) == stateLimited && s.reads < maxLimitReads {
		s.reads++
		if read, err := c.On(link.Domain).Get(ctx, link.Code); err == nil {
			link = read
		} else if wire.StatusOf(err) != http.StatusNotFound {
			s.reads = maxLimitReads
		}
	}
	state := linkState(link)
	s.unsure = s.unsure || state == stateLimited
	return state
}

// summary names what a link decides by, and is empty for a plain one.
func summary(link wire.Link) string {
	var parts []string
	for _, part := range []struct {
		has  bool
		text string
	}{
		{len(link.Rules) > 0, english.Plural(len(link.Rules), "rule", "")},
		{len(link.Split) > 0, fmt.Sprint("split of ", len(link.Split))},
		{len(link.Nearest) > 0, english.Plural(len(link.Nearest), "place", "")},
		{!link.StartsAt.IsZero(), "start"},
		{link.MaxClicks > 0, "limit of " + humanize.Comma(link.MaxClicks)},
		{link.FallbackURL != "", "fallback"},
		{link.HasPassword, "password"},
		{link.ForwardPath, "paths"},
	} {
		if part.has {
			parts = append(parts, part.text)
		}
	}
	return strings.Join(parts, ", ")
}

func decides(link wire.Link) bool { return summary(link) != "" }

// A decidesColumn ends a table, but only if a link there decides.
type decidesColumn bool

func (c decidesColumn) cell(text string) string {
	if !c {
		return ""
	}
	return "\t" + cmp.Or(text, "-")
}

func printLink(cmd *cobra.Command, json bool, name linkName, link wire.Link) error {
	switch {
	case link.Code == "" && json && isAdded(name.domain):
		return printJSON(cmd, map[string]any{"code": name.code, "domain": name.domain, "deleted": true})
	case link.Code == "" && json:
		return printJSON(cmd, map[string]any{"code": name.code, "deleted": true})
	case link.Code == "":
		_, err := fmt.Fprintln(cmd.OutOrStdout(), "Deleted", name)
		return err
	case json:
		return printJSON(cmd, link)
	}
	var locked, updated string
	if link.Locked {
		locked = "by an admin"
	}
	if link.Version > 1 && !link.UpdatedAt.IsZero() {
		updated = link.UpdatedAt.Format(time.RFC3339) + ", by " + authorOf(link)
	}
	return printDetails(cmd, link.ShortURL, append([][2]string{
		{"Destination", link.LongURL}, {"State", linkState(link)}, {"Blocked", describeBlocked(link.Blocked)},
		{"Locked", locked}, {"Title", link.Title}, {"Tags", strings.Join(link.Tags, ", ")},
		{"Status", fmt.Sprint(link.RedirectStatus)}, {"Forward query", fmt.Sprint(link.ForwardQuery)},
		{"Created", link.CreatedAt.Format(time.RFC3339)}, {"Updated", updated}, {"Expires", expiryOf(link)}, {"Owner", link.Owner}, {"Version", fmt.Sprint(link.Version)},
	}, append(healthRows(link), decidingRows(link)...)...))
}

func expiryOf(link wire.Link) string {
	if link.ExpiresAt == nil {
		return "never"
	}
	return link.ExpiresAt.Format(time.RFC3339)
}

// decidingRows spell the lists as their flags do, since an edit must give a list whole.
func decidingRows(link wire.Link) (rows [][2]string) {
	add := func(has bool, name, value string) {
		if has {
			rows = append(rows, [2]string{name, value})
		}
	}
	limit := humanize.Comma(link.MaxClicks)
	if link.ClicksLeft != nil {
		limit += ", with " + humanize.Comma(*link.ClicksLeft) + " left"
	}
	add(!link.StartsAt.IsZero(), "Starts", link.StartsAt.Format(time.RFC3339))
	add(link.MaxClicks > 0, "Click limit", limit)
	add(link.FallbackURL != "", "Fallback", link.FallbackURL)
	add(link.HasPassword, "Password", "set")
	add(link.ForwardPath, "Forward path", "true")
	for i, rule := range link.Rules {
		add(true, fmt.Sprint("Rule ", i+1), formatConditions(rule.If)+" "+rule.LongURL)
	}
	for i, share := range link.Split {
		add(true, fmt.Sprintf("Split %d (%s)", i+1, percentOf(link.Split, i)), fmt.Sprint(share.Weight, " ", share.LongURL))
	}
	for i, place := range link.Nearest {
		add(true, fmt.Sprint("Place ", i+1), formatPosition(place.Lat, place.Lon)+" "+place.LongURL)
	}
	return rows
}

func percentOf(split []store.Share, i int) string {
	var total int64
	for _, share := range split {
		total += int64(share.Weight)
	}
	return percent(int64(split[i].Weight), total)
}

func percent(part, whole int64) string {
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(max(whole, 1)))
}
