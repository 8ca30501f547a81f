package importer

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"hopring/internal/transfer/exporter"
	"hopring/internal/wire"
)

// readDeciding gives a link all by which it decides, or refuses the row.
func (c *cells) readDeciding(link *wire.Record) {
	link.Password, link.PasswordHash = c.password()
	// One that has passed is kept too, or the same file would give another link tomorrow.
	if starts := values(c, startsAt, c.parseDate); starts != nil {
		link.StartsAt = slices.MaxFunc(starts, time.Time.Compare)
	}
	link.MaxClicks, link.SpentClicks = c.limit()
	link.Rules, link.Split, link.Nearest = append(c.rules(), c.targets()...), c.split(link.LongURL), c.nearest()
	link.FallbackURL = c.fallback(*link)
	c.readForwardPath(link)
	c.checkNeeds()
}

// limit returns the lowest of a row's limits, and how much of it is used.
func (c *cells) limit() (most, spent int64) {
	var limits []int64
	for _, i := range c.all(maxClicks) {
		text := c.trimmed(i)
		switch n, err := parseCount(strings.TrimPrefix(text, "'")); {
		case err != nil && isSet(text):
			c.fail(fmt.Errorf("max_clicks: %.60q %w; --map max_clicks= leaves the column out", text, err))
		// 0 stands for none, except in Shlink and YOURLS, where it lets nobody through.
		case err == nil && (n > 0 || c.folded[i] == "metamaxvisits" || c.folded[i] == "click"):
			limits = append(limits, n)
		}
	}
	if limits == nil {
		return 0, 0
	}
	if most = slices.Min(limits); most == 0 {
		return 1, 1
	}
	return most, c.spent()
}

// spent takes the click total unless the file says otherwise, as other shorteners compare a limit with that.
func (c *cells) spent() int64 {
	if c.pass.mapped.omits(spentClicks) || c.pass.opts.Unspent && !c.has(spentClicks) {
		return 0
	}
	if counts := values(c, spentClicks, parseCount); counts != nil {
		return counts[0]
	}
	if c.has(spentClicks) && c.text(spentClicks) == "" {
		return 0
	}
	// hopring's own total has only the clicks from before an import.
	if c.has(clicks) && c.folded[c.index[clicks]] != "importedclicks" {
		if total, err := parseCount(strings.TrimPrefix(c.text(clicks), "'")); err == nil {
			return total
		}
	}
	c.fail(errors.New("max_clicks: the row does not say how many of the link's clicks are used; " +
		"--map spent_clicks=COLUMN names the count, and --map spent_clicks= takes every limit for unused"))
	return 0
}

// fallback leaves out another product's destination for after an end that the link does not have.
func (c *cells) fallback(link wire.Record) string {
	for _, i := range c.all(fallbackURL) {
		switch text, ours := c.trimmed(i), c.member(i) == "fallbackurl"; {
		case !isSet(text):
		case ours && (c.own || !link.StartsAt.IsZero()):
			return text
		case link.ExpiresAt.IsZero() && link.MaxClicks == 0:
		case !ours && link.Password+link.PasswordHash != "":
			c.notice("%.60s: is left out, as it was behind the link's password, and a fallback here is open to all", c.names[i])
		default:
			return text
		}
	}
	return ""
}

var (
	pathTemplate = regexp.MustCompile(`(/)\{\{ *\.Path *\}\}$`)
	// takesPath leaves out a host without a dot, as go is, since a link to another link cannot forward.
	takesPath = regexp.MustCompile(`^https?://[^/?#{]+\.[^?#{]+$`)
)

func (c *cells) readForwardPath(link *wire.Record) {
	if said := values(c, forwardPath, parseBool); said != nil {
		link.ForwardPath = said[0]
		return
	}
	if !c.paths || c.pass.mapped.omits(forwardPath) {
		return
	}
	if base := pathTemplate.ReplaceAllString(link.LongURL, "$1"); takesPath.MatchString(base) {
		link.LongURL, link.ForwardPath = base, true
	} else {
		c.notice("forward_path: a path after the name is not passed on to this destination")
	}
}

// checkNeeds notices that a row of hopring's has lost a cell or a column since it was exported.
func (c *cells) checkNeeds() {
	for _, name := range exporter.Needs(c.text(status)) {
		switch f, _ := findField(name); {
		case f < 0:
			c.fail(fmt.Errorf("status: the link needs %.60q, which this hopring cannot read; import it with a newer one", name))
		case !c.pass.mapped.omits(f) && !slices.ContainsFunc(c.all(f), func(i int) bool { return isSet(c.trimmed(i)) || f == spentClicks && c.trimmed(i) == "0" }):
			c.fail(fmt.Errorf("status: the link needs %.60s, which the row lacks; to import it without, empty its status", name))
		}
	}
}
