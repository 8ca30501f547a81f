package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/hostname"
	"hopring/internal/wire"
)

func init() { register(newDomainsCommand) }

const locksOut = `The first domain that is added, or that ignores case, locks earlier releases of hopring out of the
store for good, so upgrade every node and make a backup first. See docs/upgrades.md.`

func newDomainsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "domains",
		Short: "Add, list, edit and remove short domains, and upload their files",
		Long: `Add, list, edit and remove short domains, and upload their files. One code on two domains is two
links. A DOMAIN may be written in any script, and "default" is the domain of the nodes' --base-url.
All but the list needs an admin's key.`,
		Example: "  hopring domains add go.example.com\n  hopring shorten https://example.com/sale --domain go.example.com",
	}
	f := addClientFlags(cmd)
	cmd.AddCommand(newDomainsAddCommand(f), newDomainsListCommand(f), newDomainsEditCommand(f), newDomainsRemoveCommand(f), newDomainsFileCommand(f))
	return cmd
}

// domainArg checks a name before it goes into a path, where "" or ".." would mean something else.
func domainArg(arg string) (string, error) {
	name, err := hostname.Parse(arg)
	if err != nil {
		return "", usageErrorf("DOMAIN: %w", err)
	}
	return name, nil
}

// onDomain turns a function that needs a client and a domain's name into the RunE of a command whose first argument that is.
func (f *clientFlags) onDomain(do func(cmd *cobra.Command, c *client.Client, name string, rest []string) error) func(*cobra.Command, []string) error {
	return f.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
		name, err := domainArg(args[0])
		if err != nil {
			return err
		}
		return do(cmd, c, name, args[1:])
	})
}

// addDomainSettings returns a function that gives the settings once the flags are parsed.
func addDomainSettings(cmd *cobra.Command) func(*client.Client) (wire.DomainSettings, error) {
	var s wire.DomainSettings
	flags := cmd.Flags()
	flags.StringVar(&s.RootURL, "root-url", "", "`URL` to which / leads")
	flags.StringVar(&s.NotFoundURL, "not-found-url", "", "`URL` to which a code without a link leads, instead of the 404 page")
	flags.StringVar(&s.GoneURL, "gone-url", "", "`URL` to which an expired, disabled or deleted link leads, instead of the 410 page")
	flags.BoolVar(&s.IgnoreCase, "ignore-case", false, "store new aliases in lower case, and find them however they are typed")
	flags.StringArrayVar(&s.Owners, "owner", nil, "an `owner`, or the name of its key, who may make links here besides admins; repeat it for more (default everyone)")
	return func(c *client.Client) (_ wire.DomainSettings, err error) {
		s.Owners, err = resolveOwners(cmd, c, s.Owners, false)
		return s, err
	}
}

func newDomainsAddCommand(f *clientFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add DOMAIN",
		Short: "Add a domain, and print the DNS record that it needs",
		Long: `Add a domain, and print the DNS record that it needs. It takes a second, in which every node learns
of the name. From then on its visitors get its own links, and no longer the default domain's. A
removed domain comes back with its links. If the answer is 503, or none comes, run the command again.

` + locksOut,
		Example: `  hopring domains add go.example.com
  hopring domains add bücher.example --root-url https://example.com/books --ignore-case --owner marketing`,
		Args: cobra.ExactArgs(1),
	}
	settings := addDomainSettings(cmd)
	cmd.RunE = f.onDomain(func(cmd *cobra.Command, c *client.Client, name string, _ []string) error {
		s, err := settings(c)
		if err != nil {
			return err
		}
		d, err := c.AddDomain(cmd.Context(), wire.NewDomain{Name: name, DomainSettings: s})
		if status := wire.StatusOf(err); status/100 == 5 {
			return fmt.Errorf("%w; the domain may be half added, and running this again finishes it", err)
		} else if err != nil {
			return err
		}
		return printDomain(cmd, f.json, d)
	})
	return cmd
}

func newDomainsListCommand(f *clientFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [DOMAIN...]",
		Short: "List the domains, or show all there is to know of some",
		Long: `List the domains with their state, certificate, files and DNS record. A user's key gets only the
names that it may use. Naming domains shows their settings too.`,
		Example: "  hopring domains list\n  hopring domains list go.example.com default",
	}
	removed := cmd.Flags().Bool("removed", false, "list the removed ones too")
	cmd.RunE = f.run(func(cmd *cobra.Command, c *client.Client, args []string) (err error) {
		var list wire.DomainList
		if len(args) == 0 {
			list.Domains, err = c.Domains(cmd.Context(), *removed)
		}
		for _, arg := range args {
			name, err := domainArg(arg)
			if err != nil {
				return err
			}
			d, err := c.Domain(cmd.Context(), name)
			if err != nil {
				return err
			}
			list.Domains = append(list.Domains, d)
		}
		switch {
		case err != nil:
			return err
		case f.json:
			return printJSON(cmd, list)
		case len(args) == 0:
			return printDomainTable(cmd, list.Domains)
		}
		for i := 0; i < len(list.Domains) && err == nil; i++ {
			err = printDomain(cmd, false, list.Domains[i])
		}
		return err
	})
	return cmd
}

func newDomainsEditCommand(f *clientFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "edit DOMAIN",
		Short: "Change a domain's settings",
		Long: `Change the settings that are given, and keep the others. An empty URL brings the page back. --owner
replaces all the owners, and --owner "" lets everyone use the domain.

` + locksOut,
		Example: `  hopring domains edit default --root-url https://example.com/
  hopring domains edit go.example.com --not-found-url "" --ignore-case=false --owner ""`,
		Args: cobra.ExactArgs(1),
	}
	settings := addDomainSettings(cmd)
	retry := cmd.Flags().Bool("retry-certificate", false, "try a failed order of its certificate again now, as any edit does")
	cmd.RunE = f.onDomain(func(cmd *cobra.Command, c *client.Client, name string, _ []string) error {
		s, err := settings(c)
		if err != nil {
			return err
		}
		patch := givenOptions(cmd.Flags(), []option{
			{"root-url", "root_url", s.RootURL}, {"not-found-url", "not_found_url", s.NotFoundURL}, {"gone-url", "gone_url", s.GoneURL},
			{"ignore-case", "ignore_case", s.IgnoreCase}, {"owner", "owners", s.Owners},
		})
		if len(patch) == 0 && !*retry {
			return usageErrorf("say what to change, such as --root-url or --owner")
		}
		d, err := c.EditDomain(cmd.Context(), name, patch)
		if err != nil {
			return err
		}
		return printDomain(cmd, f.json, d)
	})
	return cmd
}

func newDomainsRemoveCommand(f *clientFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "remove DOMAIN",
		Short: "Make a domain answer 410",
		Long: `Make a domain answer 410 to every visit. Its links are kept, and redirect again if it is added again.
So are its owners and --ignore-case, but not its files or its three URLs.`,
		Example: "  hopring domains remove go.example.com",
		Args:    cobra.ExactArgs(1),
		RunE: f.onDomain(func(cmd *cobra.Command, c *client.Client, name string, _ []string) error {
			if err := c.RemoveDomain(cmd.Context(), name); err != nil {
				return err
			} else if f.json {
				return printJSON(cmd, map[string]any{"name": name, "removed": true})
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "Removed", shownDomain(name))
			return err
		}),
	}
}
