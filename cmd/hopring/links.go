package main

import (
	"errors"
	"fmt"
	"maps"

	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/transfer/urllist"
	"hopring/internal/wire"
)

func init() { register(newLinksCommand) }

func newLinksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "links",
		Short: "Read, list, edit, preview, disable and delete links",
		Long: `Read, list, edit, preview, disable and delete links. A CODE is on the default domain, or on --domain.
It may also be written as its short URL, on any of the domains.`,
		Example: "  hopring links list\n  hopring links disable promo\n  hopring links get promo --domain go.example.com",
	}
	f := addClientFlags(cmd)
	f.addDomainFlag(cmd, "the short `domain` that a CODE is on, or whose links alone are listed; \"default\" is that of the base URL")
	cmd.AddCommand(
		newLinksListCommand(f),
		newLinksFindCommand(f),
		newLinksEditCommand(f),
		newLinksPreviewCommand(f),
		newLinksHistoryCommand(f),
		newLinksRevertCommand(f),
		eachLink(f, "get", "Show links", func(cmd *cobra.Command, c *client.Client, code string) (wire.Link, error) {
			return c.Get(cmd.Context(), code)
		}),
		newLinksSwitchCommand(f, "disable", "disabled", true, "Make links answer 410 until they are enabled", bulkVerb{"Disable %s?", "Disabling", "Disabled"}),
		newLinksSwitchCommand(f, "enable", "disabled", false, "Make disabled links redirect again", bulkVerb{"Enable %s?", "Enabling", "Enabled"}),
		newLinksSwitchCommand(f, "lock", "locked", true, "Keep links' owners from changing them (admins only)", bulkVerb{"Lock %s?", "Locking", "Locked"}),
		newLinksSwitchCommand(f, "unlock", "locked", false, "Let links' owners change them again (admins only)", bulkVerb{"Unlock %s?", "Unlocking", "Unlocked"}),
		newLinksDeleteCommand(f),
	)
	return cmd
}

func newLinksSwitchCommand(f *clientFlags, name, member string, value bool, short string, verb bulkVerb) *cobra.Command {
	patch := map[string]any{member: value}
	cmd := eachLink(f, name, short, func(cmd *cobra.Command, c *client.Client, code string) (wire.Link, error) {
		link, err := c.Edit(cmd.Context(), code, patch, 0)
		if err == nil && name == "disable" && !link.Locked {
			if me, _ := c.Me(cmd.Context()); me.Role == wire.RoleAdmin && me.Owner != link.Owner {
				cmd.PrintErrf("%s is not locked, so its owner can enable it. hopring links lock says why.\n", printable(code))
			}
		}
		return link, err
	})
	cmd.Example += "\n  hopring links " + name + " --tag spring\n  hopring links " + name + " --host example.com --yes"
	inBulk(cmd, f, verb, patch)
	return cmd
}

func newLinksDeleteCommand(f *clientFlags) *cobra.Command {
	cmd := eachLink(f, "delete", "Delete links for good; their codes are never used again", func(cmd *cobra.Command, c *client.Client, code string) (wire.Link, error) {
		return wire.Link{}, c.Delete(cmd.Context(), code)
	})
	cmd.Example += "\n  hopring links delete --tag spring --dry-run\n  hopring links delete - < codes.txt"
	inBulk(cmd, f, bulkVerb{"Delete %s for good?", "Deleting", "Deleted"}, nil)
	return cmd
}

// A linkAction returns the link to show, or a zero one if it is gone.
type linkAction func(cmd *cobra.Command, c *client.Client, code string) (wire.Link, error)

// eachLink makes a command that goes on past a refusal, and reports them all at the end.
func eachLink(f *clientFlags, name, short string, act linkAction) *cobra.Command {
	return &cobra.Command{
		Use: name + " CODE...", Short: short, Example: "  hopring links " + name + " promo", Args: cobra.MinimumNArgs(1),
		RunE: f.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
			var failures []error
			for _, arg := range args {
				err := f.withLink(cmd, c, arg, func(c *client.Client, name linkName) error {
					link, err := act(cmd, c, name.code)
					if err != nil {
						return err
					}
					return printLink(cmd, f.json, name, link)
				})
				if err != nil {
					failures = append(failures, fmt.Errorf("%s: %w", arg, err))
					if wire.StatusOf(err)/100 != 4 {
						break
					}
				}
			}
			return errors.Join(failures...)
		}),
	}
}

func newLinksEditCommand(f *clientFlags) *cobra.Command {
	var patch map[string]any
	var version int64
	cmd := eachLink(f, "edit", "Change the destination or options of links", func(cmd *cobra.Command, c *client.Client, code string) (wire.Link, error) {
		return c.Edit(cmd.Context(), code, patch, version)
	})
	cmd.Example = `  hopring links edit promo --url https://example.com/autumn --expires never
  hopring links edit promo --tag print --tag 2040    # replaces its tags; --tag "" removes them
  hopring links edit --tag spring --add-tag ended --expires 7d    # without a CODE, --tag chooses the links
  hopring links edit promo --rule 'language=de https://example.com/de' --max-clicks 500 --ask-password
  hopring links edit promo --rule none --max-clicks none --no-password --forward-path=false`
	cmd.Long = cmd.Short + ". A list that is given replaces the link's own, whole.\n\n" + decidingHelp
	options := addLinkFlags(cmd)
	destination := cmd.Flags().String("url", "", "the new destination")
	cmd.Flags().Int64Var(&version, "if-version", 0, "fail unless the link still has this `version`")
	cmd.Flag("tag").Usage = "with a CODE or -, a `tag` that replaces the links' own; otherwise all links with it; repeat it for more"
	others := []option{
		{"add-tag", "add_tags", cmd.Flags().StringArray("add-tag", nil, "add this `tag`, and keep the others")},
		{"remove-tag", "remove_tags", cmd.Flags().StringArray("remove-tag", nil, "remove this `tag`, and keep the others")},
		{"owner", "owner", cmd.Flags().String("owner", "", "give the links to this `owner` (admins only)")},
	}
	job := inBulk(cmd, f, bulkVerb{"Edit %s?", "Editing", "Edited"}, nil)
	editEach := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if err := urllist.NewLine(1, *destination).Err; err != nil {
			return usageErrorf("--url: %w", err)
		}
		if patch, err = options.patch(cmd); err != nil {
			return err
		}
		if cmd.Flag("url").Changed {
			patch["long_url"] = *destination
		}
		maps.Copy(patch, givenOptions(cmd.Flags(), others))
		if job.patch = patch; len(args) == 0 {
			delete(patch, "tags")
		}
		switch {
		case len(patch) == 0 && len(job.chosen.tags) > 0:
			return usageErrorf("say what to change; without a CODE, --tag chooses the links, and --add-tag and --remove-tag change their tags")
		case len(patch) == 0:
			return usageErrorf("say what to change, such as --url or --expires")
		case version != 0 && job.chosen.many():
			return usageErrorf("--if-version goes with a CODE")
		}
		return editEach(cmd, args)
	}
	return cmd
}
