package main

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/wire"
)

func newLinksPreviewCommand(f *clientFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "preview CODE",
		Short: "Say where a link would send a visitor, and why",
		Long: `Say where a link would send a visitor, and why. This spends no click. What the flags leave out is
found from --address and --user-agent, or else is unknown.`,
		Example: `  hopring links preview app --system iOS --country DE
  hopring links preview shops --position 48.14,11.58
  hopring links preview sale --at 2040-01-31 --query utm_source=mail`,
		Args: cobra.ExactArgs(1),
	}
	visit := url.Values{}
	for _, flag := range [][2]string{
		{"country", "the visitor's `country`, such as DE"},
		{"language", "the `language` that the visitor prefers, such as pt-BR"},
		{"system", "the visitor's `system`, such as iOS, Android or Windows"},
		{"device", "the visitor's `device`: Console, Desktop, Mobile, Tablet or TV"},
		{"query", "the visit's `query`, such as 'utm_source=mail&id=7'"},
		{"path", "the `path` after the code, for a link that forwards paths"},
		{"address", "the visitor's IP `address`, which with --user-agent decides a split"},
		{"user-agent", "the visitor's User-Agent `header`"},
	} {
		cmd.Flags().Func(flag[0], flag[1], func(text string) error {
			visit.Set(strings.ReplaceAll(flag[0], "-", "_"), text)
			return nil
		})
	}
	cmd.Flags().Func("position", "the visitor's `latitude,longitude`, such as 52.52,13.40", func(text string) error {
		lat, lon, err := parsePosition(text)
		visit.Set("lat", formatDegrees(lat))
		visit.Set("lon", formatDegrees(lon))
		return err
	})
	cmd.Flags().Func("at", "`when` the visit is: the start of a day in UTC, an RFC 3339 time, or a duration from now (default now)", func(text string) error {
		at, err := opening.parse(text)
		visit.Set("at", at)
		return err
	})
	cmd.RunE = f.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
		return f.withLink(cmd, c, args[0], func(c *client.Client, name linkName) error {
			preview, err := c.Preview(cmd.Context(), name.code, visit)
			if err != nil {
				return err
			} else if f.json {
				return printJSON(cmd, preview)
			}
			link, err := c.Get(cmd.Context(), name.code)
			if err != nil {
				return err
			}
			return printDetails(cmd, describeOutcome(preview), [][2]string{{"Why", describeReason(preview, link)}, {"Visitor", describeVisitor(preview.Visitor)}})
		})
	})
	return cmd
}

func describeOutcome(p wire.Preview) string {
	switch {
	case p.AsksPassword:
		return "Is asked for the password, and then goes to " + p.LongURL
	case p.ChosenBy == "fallback_url":
		return "Goes to the fallback, " + p.LongURL
	case p.LongURL != "":
		return "Goes to " + p.LongURL
	}
	return "Is turned away"
}

// describeReason takes its details from a link that may have been edited since the preview.
func describeReason(p wire.Preview, link wire.Link) string {
	switch p.Outcome {
	case wire.OutcomeRedirect:
		return describeChoice(p, link)
	case wire.OutcomeNotStarted:
		return "The link does not start until " + link.StartsAt.Format(time.RFC3339) + "."
	case wire.OutcomeExpired:
		return "The link has expired by then."
	case wire.OutcomeUsedUp:
		return "The link has used up its limit of " + humanize.Comma(link.MaxClicks) + "."
	case wire.OutcomeDisabled:
		if link.DomainRemoved {
			return "The link's domain has been removed."
		}
		return "The link is disabled."
	case wire.OutcomeBlocked:
		return cmp.Or(describeBlocked(p.Blocked), "The destination is on the blocklist.")
	case wire.OutcomeBadPath:
		return "The path would climb above the destination's."
	}
	return p.Outcome
}

func describeChoice(p wire.Preview, link wire.Link) string {
	chosen := func(field string, length int) bool {
		return p.ChosenBy == field && p.Index != nil && 0 <= *p.Index && *p.Index < length
	}
	unmatched := ""
	if len(link.Rules) > 0 {
		unmatched = "No rule matches. "
	}
	switch {
	case chosen("rules", len(link.Rules)):
		return fmt.Sprintf("Rule %d is the first that matches: %s", *p.Index+1, formatConditions(link.Rules[*p.Index].If))
	case chosen("split", len(link.Split)):
		return fmt.Sprintf("%sThis address and agent fall on side %d of the split, as %s of visitors do.", unmatched, *p.Index+1, percentOf(link.Split, *p.Index))
	case chosen("nearest", len(link.Nearest)):
		place := link.Nearest[*p.Index]
		return fmt.Sprintf("%sPlace %d, at %s, is the nearest.", unmatched, *p.Index+1, formatPosition(place.Lat, place.Lon))
	case p.ChosenBy != "long_url":
		return "The link's " + p.ChosenBy + " chose it."
	case len(link.Nearest) > 0:
		return unmatched + "The visitor's position is unknown, so this is the link's own destination."
	}
	return unmatched + "This is the link's own destination."
}

func describeVisitor(v wire.Visitor) string {
	text := fmt.Sprintf("country %s, language %s, system %s, device %s", v.Country, v.Language, v.System, v.Device)
	if v.Lat != nil && v.Lon != nil {
		text += ", at " + formatPosition(*v.Lat, *v.Lon)
	}
	return text
}
