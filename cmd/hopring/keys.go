package main

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/wire"
)

func init() { register(newKeysCommand) }

func newKeysCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "keys",
		Short:   "Create, list and revoke API keys",
		Example: "  hopring keys create marketing\n  hopring keys list",
	}
	f := addClientFlags(cmd)
	cmd.AddCommand(newKeysCreateCommand(f), newKeysListCommand(f), newKeysRevokeCommand(f), newKeysSignOutCommand(f))
	return cmd
}

func newKeysCreateCommand(f *clientFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create [NAME]",
		Short: "Create a key and print it, this once",
		Example: `  hopring keys create marketing
  hopring keys create marketing-2 --owner u-4kq7mzt2c6hxw3ra    # replaces a key, and keeps its links
  hopring keys create ops --role admin --expires 30d
  hopring keys create dashboard --role viewer --all-owners`,
		Args: cobra.MaximumNArgs(1),
	}
	var in wire.NewKey
	cmd.Flags().StringVar(&in.Name, "name", "", "what the key is for; the same as NAME")
	cmd.Flags().StringVar(&in.Role, "role", wire.RoleUser, "user, who manages its owner's links; viewer, who only reads them; or admin")
	cmd.Flags().StringVar(&in.Owner, "owner", "", "whose links the key makes and sees (default a new owner)")
	cmd.Flags().BoolVar(&in.AllOwners, "all-owners", false, "let a viewer see every owner's links")
	expires := cmd.Flags().String("expires", "", "`when` the key stops working: a date, a time with a zone, or a duration such as 30d (default never)")
	cmd.RunE = f.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
		if !wire.IsRole(in.Role) {
			return usageErrorf("--role must be user or admin, or viewer for a key that only reads")
		}
		if in.AllOwners && in.Role != wire.RoleViewer {
			return usageErrorf("--all-owners needs --role viewer")
		}
		if cmd.Flags().Changed("expires") {
			at, err := expiry.time(*expires)
			if err != nil {
				return usageErrorf("--expires: %w", err)
			}
			in.ExpiresAt = &at
		}
		if len(args) == 1 && in.Name != "" {
			return usageErrorf("give NAME or --name, not both")
		} else if len(args) == 1 {
			in.Name = args[0]
		}
		key, err := c.CreateKey(cmd.Context(), in)
		if err != nil {
			return err
		}
		if in.Role == wire.RoleViewer && in.Owner == "" && !in.AllOwners {
			cmd.PrintErrln("This viewer's owner is new, and has no links to show. For others, give --owner or --all-owners.")
		}
		if f.json {
			return printJSON(cmd, key)
		}
		cmd.PrintErrf("Created %s key %s for owner %s. Keep it now, as it is never shown again.\n", in.Role, printable(key.ID), printable(key.Owner))
		_, err = fmt.Fprintln(cmd.OutOrStdout(), printable(key.Key))
		return err
	})
	return cmd
}

func newKeysListCommand(f *clientFlags) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List keys, newest first", Example: "  hopring keys list", Args: cobra.NoArgs,
		RunE: f.run(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			keys, err := c.Keys(cmd.Context())
			if err != nil {
				return err
			} else if f.json {
				return printJSON(cmd, wire.KeyList{Keys: keys})
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "ID\tROLE\tOWNER\tCREATED\tSTATE\tNAME")
			for _, key := range keys {
				if key.AllOwners {
					key.Owner = "(all)"
				}
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", printable(key.ID), printable(key.Role), printable(key.Owner),
					key.CreatedAt.Format(time.DateOnly), keyState(key), printable(key.Name))
			}
			return table.Flush()
		}),
	}
}

func keyState(key wire.Key) string {
	switch {
	case key.Revoked:
		return "revoked"
	case key.Expired(time.Now()):
		return "expired"
	case !key.ExpiresAt.IsZero():
		return "expires " + key.ExpiresAt.Format(time.RFC3339)
	}
	return "active"
}

func newKeysRevokeCommand(f *clientFlags) *cobra.Command {
	return &cobra.Command{
		Use:     "revoke {ID | KEY}",
		Short:   "Revoke a key for good; its owner's links stay, and its webhooks are paused",
		Example: "  hopring keys revoke 5f0c2a9e71d4b8633ae01c47",
		Args:    cobra.ExactArgs(1),
		RunE: f.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
			// A key holds its id, and the rest of it has no place in a path or a log.
			id, _, _ := strings.Cut(strings.TrimPrefix(args[0], "hr_"), "_")
			if err := c.RevokeKey(cmd.Context(), id); err != nil {
				return err
			} else if f.json {
				return printJSON(cmd, map[string]any{"id": id, "revoked": true})
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "Revoked", printable(id))
			return err
		}),
	}
}

func newKeysSignOutCommand(f *clientFlags) *cobra.Command {
	return &cobra.Command{
		Use:     "sign-out OWNER",
		Short:   "End the sessions of someone who signed in through OpenID Connect",
		Example: "  hopring keys sign-out someone@example.com",
		Args:    cobra.ExactArgs(1),
		RunE: f.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
			if err := c.EndSessions(cmd.Context(), args[0]); err != nil {
				return err
			} else if f.json {
				return printJSON(cmd, map[string]any{"owner": args[0], "signed_out": true})
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "Ended any sessions of %s. The provider decides who may sign in again.\n", printable(args[0]))
			return err
		}),
	}
}
