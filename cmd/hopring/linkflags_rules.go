package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hopring/internal/transfer/urllist"
	"hopring/internal/wire"
)

// none, as a flag's value, removes what the flag sets. An empty value is refused, as it is most often
// a shell's variable that was never set.
const none = "none"

const decidingHelp = `A rule is some conditions and then a URL. The first rule whose conditions all hold wins. They are:

  country=DE,AT     language=de,pt-BR     system=iOS,Android     device=Mobile,Tablet
  query=utm_source=mail&id=7              from=2040-01-01        until=2040-01-31

A rules file is a JSON object with any of the API's fields rules, split and nearest. A refusal counts
a list's items from 0, so rules/1 is the second --rule.`

// decidingFlags are the options of a link that decides. They write to a NewLink.
type decidingFlags struct {
	link      *wire.NewLink
	rulesFile string
	// inFile names the lists that the rules file has.
	inFile   []string
	password passwordFlags
}

func (d *decidingFlags) add(cmd *cobra.Command, link *wire.NewLink) {
	flags := cmd.Flags()
	d.link = link
	addListFlag(flags, "rule", "a `rule` such as '"+ruleExample+"'", &link.Rules, parseRule)
	addListFlag(flags, "split", "a `share` of the visitors: a weight, which is 1 if left out, and a URL, such as '"+shareExample+"'", &link.Split, parseShare)
	addListFlag(flags, "nearest", "a `place` for the visitors who are closest to it, such as '"+placeExample+"'", &link.Nearest, parsePlace)
	flags.StringVar(&d.rulesFile, "rules-file", "", "JSON `file` with rules, split or nearest, or - for standard input")
	flags.Func("starts", "`when` the link opens: a first day in UTC, an RFC 3339 time, a duration such as 2h, or none", d.setStart)
	flags.Func("max-clicks", "close the link after this `number` of clicks, or none", d.setClickLimit)
	flags.Func("fallback", "the `URL` for visitors before the start, after the expiry and after the last click, or none", d.setFallback)
	flags.BoolVar(&link.ForwardPath, "forward-path", false, "add what follows the code to the destination's path")
	d.password.add(cmd)
}

func addListFlag[T any](flags *pflag.FlagSet, name, usage string, list *[]T, parse func(string) (T, error)) {
	emptied := false
	flags.Func(name, usage+"; repeat it for more, or give none", func(text string) error {
		if text == none {
			emptied = true
		} else if item, err := parse(text); err != nil {
			return err
		} else {
			*list = append(*list, item)
		}
		if emptied && len(*list) > 0 {
			return errors.New("none stands alone; those that are given replace the whole list")
		}
		return nil
	})
}

func (d *decidingFlags) setStart(text string) (err error) {
	d.link.StartsAt, err = opening.parseUnless(none, text)
	return err
}

func (d *decidingFlags) setClickLimit(text string) error {
	if d.link.MaxClicks = nil; text == none {
		return nil
	}
	clicks, err := strconv.ParseInt(text, 10, 64)
	if err != nil || clicks < 1 {
		return errors.New("give a whole number from 1, or none")
	}
	d.link.MaxClicks = &clicks
	return nil
}

func (d *decidingFlags) setFallback(text string) error {
	switch d.link.FallbackURL = ""; text {
	case none:
		return nil
	case "":
		return errors.New("give a URL, or none")
	}
	d.link.FallbackURL = text
	return urllist.NewLine(1, text).Err
}

func (d *decidingFlags) lists() []option {
	return []option{{"rule", "rules", d.link.Rules}, {"split", "split", d.link.Split}, {"nearest", "nearest", d.link.Nearest}}
}

// load reads the rules file and the password.
func (d *decidingFlags) load(cmd *cobra.Command) (err error) {
	var piped []string
	for _, name := range []string{"file", "rules-file", "password-file"} {
		if flag := cmd.Flag(name); flag != nil && flag.Value.String() == "-" {
			piped = append(piped, name)
		}
	}
	if len(piped) > 1 {
		return usageErrorf("--%s and --%s cannot both read standard input", piped[0], piped[1])
	}
	if cmd.Flag("rules-file").Changed {
		if d.inFile, err = readRulesFile(cmd, d.rulesFile, d.link); err != nil {
			return fmt.Errorf("--rules-file: %w", err)
		}
	}
	for _, list := range d.lists() {
		if cmd.Flag(list.flag).Changed && slices.Contains(d.inFile, list.field) {
			return usageErrorf("--rules-file has %s, so it cannot go with --%s", list.field, list.flag)
		}
	}
	d.link.Password, err = d.password.read(cmd)
	return err
}

// addTo puts the options that were given in a merge patch. What is nil there is removed.
func (d *decidingFlags) addTo(patch map[string]any, flags *pflag.FlagSet) {
	for _, o := range append(d.lists(),
		option{"starts", "starts_at", d.link.StartsAt}, option{"max-clicks", "max_clicks", d.link.MaxClicks},
		option{"fallback", "fallback_url", d.link.FallbackURL}, option{"forward-path", "forward_path", d.link.ForwardPath},
	) {
		if flags.Changed(o.flag) || slices.Contains(d.inFile, o.field) {
			patch[o.field] = o.value
		}
	}
	if d.link.Password != nil || d.password.remove {
		patch["password"] = d.link.Password
	}
}
