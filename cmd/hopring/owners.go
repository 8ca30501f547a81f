package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/wire"
)

func init() { register(newOwnersCommand) }

func newOwnersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "owners",
		Short:   "List owners, transfer their links, and erase them",
		Long:    "List owners, transfer their links, and erase them. An OWNER may also be written as the name of its key.",
		Example: "  hopring owners list\n  hopring owners transfer ana marketing\n  hopring owners erase ana",
	}
	f := addClientFlags(cmd)
	cmd.AddCommand(newOwnersListCommand(f), newOwnersTransferCommand(f), newOwnersEraseCommand(f))
	return cmd
}

func newOwnersListCommand(f *clientFlags) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List owners with their keys, and count their links in a scan of all", Example: "  hopring owners list", Args: cobra.NoArgs,
		RunE: f.run(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			bar := newProgress(cmd, "Counting", -1)
			owners, err := c.Owners(cmd.Context(), bar.add)
			if bar.hide(); err != nil {
				return err
			} else if f.json {
				return printJSON(cmd, map[string]any{"owners": append([]wire.Owner{}, owners...)})
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "OWNER\tLINKS\tDELETED\tACTIVE KEYS")
			for _, owner := range owners {
				var names []string
				for _, key := range owner.Keys {
					if !key.Revoked && !key.Expired(time.Now()) {
						names = append(names, cmp.Or(key.Name, key.ID))
					}
				}
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", printable(owner.Owner), humanize.Comma(int64(owner.Links)),
					humanize.Comma(int64(owner.Deleted)), printable(cmp.Or(strings.Join(names, ", "), "-")))
			}
			return table.Flush()
		}),
	}
}

// ownerArguments resolves a command's arguments, none of which may be empty.
func ownerArguments(cmd *cobra.Command, c *client.Client, args []string) ([]string, error) {
	if slices.Contains(args, "") {
		return nil, usageErrorf("an OWNER cannot be empty")
	}
	return resolveOwners(cmd, c, args, true)
}

// countLinks counts an owner's links that are not deleted.
func countLinks(cmd *cobra.Command, c *client.Client, chosen selection) (n int, err error) {
	err = chosen.each(cmd, c, func(wire.Link) error { n++; return nil })
	return n, err
}

func newOwnersTransferCommand(f *clientFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "transfer OWNER NEW-OWNER",
		Short:   "Give an owner's links to another, with their history and clicks",
		Example: "  hopring owners transfer ana marketing\n  hopring owners transfer ana marketing --tag spring --yes",
		Args:    cobra.ExactArgs(2),
	}
	tag := cmd.Flags().String("tag", "", "only the links with this `tag`")
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	cmd.RunE = f.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
		owners, err := ownerArguments(cmd, c, args)
		if err != nil {
			return err
		}
		from, to, chosen := owners[0], owners[1], selection{owner: owners[0]}
		if cmd.Flag("tag").Changed {
			if chosen.tags = []string{*tag}; strings.TrimSpace(*tag) == "" {
				return usageErrorf("--tag cannot be empty")
			}
		}
		count, err := countLinks(cmd, c, chosen)
		if err == nil && count > 0 && !*yes {
			err = confirm(cmd, printable(fmt.Sprintf("Give %s of %s to %s?", linkCount(count), from, to)), false)
		}
		if err != nil {
			return err
		}
		job := bulkJob{clientFlags: f, cmd: cmd, verb: bulkVerb{done: "Transferred"}, report: bulkReport{Counted: count}}
		if count > 0 {
			job.bar = newProgress(cmd, "Transferring", count)
			end := job.bar.under(c)
			err = c.TransferOwner(cmd.Context(), from, wire.OwnerTransfer{To: to, Tag: *tag}, func(step wire.OwnerStep) {
				for _, link := range step.Refused {
					job.fail(printable(link.ShortURL), map[string]any{"short_url": link.ShortURL}, link.Error)
				}
				job.report.Changed += step.Links
				job.bar.add(step.Links + len(step.Refused))
			})
			end()
		}
		if wire.StatusOf(err)/100 == 4 {
			return err
		} else if err != nil {
			return fmt.Errorf("%w\nrun the same command again to finish", orInterrupted(cmd, err))
		}
		return job.end()
	})
	return cmd
}

var erasureStages = map[string]string{
	wire.StageLinks:  "Erasing the links",
	wire.StageWait:   "Waiting for the nodes to store the last clicks",
	wire.StageScan:   "Looking through all links for deleted ones, and erasing their history",
	wire.StageClicks: "Erasing clicks",
	wire.StageLists:  "Clearing the lists",
}

func newOwnersEraseCommand(f *clientFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "erase OWNER",
		Short: "Revoke an owner's keys, and erase its links, their history and their clicks for good",
		Long: `Revoke an owner's keys, and erase its links, their history and their clicks for good, also those that
were deleted before. The codes answer 410, and are never used again. It reads every link of every owner.

It needs a running node in every region. With ClickHouse, the nodes' user needs ALTER DELETE on the
table and SELECT on system.mutations.`,
		Example: "  hopring owners erase ana\n  hopring owners erase ana --yes",
		Args:    cobra.ExactArgs(1),
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask for the owner's name")
	cursor := cmd.Flags().String("resume", "", "go on from the `place` that an unfinished run printed, which spares a part of the scan")
	cmd.RunE = f.run(func(cmd *cobra.Command, c *client.Client, args []string) error {
		owners, err := ownerArguments(cmd, c, args)
		if err == nil && !*yes {
			err = confirmErasure(cmd, c, owners[0])
		}
		if err != nil {
			return err
		}
		owner := owners[0]
		var sum wire.OwnerStep
		bar := newProgress(cmd, "Links erased", -1)
		bar.under(c)
		err = c.EraseOwner(cmd.Context(), owner, *cursor, func(step wire.OwnerStep) {
			if bar.hide(); step.Stage != sum.Stage && step.Stage != "" {
				cmd.PrintErrln(cmp.Or(erasureStages[step.Stage], printable(step.Stage)) + "...")
			}
			sum.Links, sum.Keys, sum.Stage, *cursor = sum.Links+step.Links, sum.Keys+step.Keys, step.Stage, step.NextCursor
			bar.add(step.Links)
		})
		switch bar.hide(); {
		case err != nil && (*cursor == "" || wire.StatusOf(err)/100 == 4):
			return fmt.Errorf("%w\nthe owner %q is not erased, or only in part", orInterrupted(cmd, err), owner)
		case err != nil:
			return fmt.Errorf("%w\nrun the same command again to finish; to spare it what is done, add --resume %s", orInterrupted(cmd, err), *cursor)
		case f.json:
			return printJSON(cmd, map[string]any{"owner": owner, "links": sum.Links, "keys": sum.Keys})
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Erased %s: %s, and %s revoked.\n", printable(owner), linkCount(sum.Links), english.Plural(sum.Keys, "key", ""))
		return err
	})
	return cmd
}

func confirmErasure(cmd *cobra.Command, c *client.Client, owner string) error {
	count, err := countLinks(cmd, c, selection{owner: owner})
	if err != nil {
		return err
	}
	cmd.PrintErrf("This revokes the keys of %s, and erases its %s and any deleted ones, with their history and clicks.\n", printable(owner), linkCount(count))
	answer, err := ask(cmd, printable(fmt.Sprintf("It cannot be undone. Type %s to go ahead:", owner)), false)
	if err == nil && answer != owner {
		return fmt.Errorf("that is not the owner's name, so %w", errDeclined)
	}
	return err
}
