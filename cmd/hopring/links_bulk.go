package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/wire"
)

const bulkHelp = `In place of CODE, give --tag, --host, --health or --owned-by, or - for a list on standard input. The links are
counted first, and once you agree, only those are changed. If that stops half way, run the same command
again on the same machine: it leaves alone the links that are done.

A list has a code or a short URL on each line, or is a table with a short_url or code column, or the
output of hopring links list --json. Each link that fails is named, and the exit status is then 1.`

// A bulkVerb is how a command speaks of its work.
type bulkVerb struct{ ask, doing, done string }

// A bulkJob makes one change to many links.
type bulkJob struct {
	*clientFlags
	verb        bulkVerb
	chosen      selection
	yes, dryRun bool
	// patch is nil for a delete.
	patch map[string]any

	cmd    *cobra.Command
	bar    *progress
	note   *jobNote
	report bulkReport
}

type bulkReport struct {
	Counted   int `json:"counted"`
	Changed   int `json:"changed"`
	Unchanged int `json:"unchanged"`
	Failed    int `json:"failed"`
}

// inBulk lets a command that takes codes take many links instead.
func inBulk(cmd *cobra.Command, f *clientFlags, verb bulkVerb, patch map[string]any) *bulkJob {
	job, flags := &bulkJob{clientFlags: f, verb: verb, patch: patch, cmd: cmd}, cmd.Flags()
	// Edit has a --tag of its own, which sets the tags of the links that it is given.
	setsTags := flags.Lookup("tag") != nil
	if !setsTags {
		flags.StringArray("tag", nil, "all links with this `tag`; repeat it for links with all of several")
	}
	flags.StringVar(&job.chosen.host, "host", "", "all links that lead to this `host`, or to one below it")
	flags.Var(&job.chosen.health, "health", healthUsage)
	flags.StringVar(&job.chosen.owner, "owned-by", "", "only this `owner`'s links; an admin's command reaches everyone's by default")
	flags.BoolVarP(&job.yes, "yes", "y", false, "change many links without asking")
	flags.BoolVar(&job.dryRun, "dry-run", false, "print the links that would be changed, and change none")
	cmd.Use, cmd.Args = cmd.Name()+" {CODE... | - | --tag TAG | --host HOST}", nil
	cmd.Long = cmp.Or(cmd.Long, cmd.Short+".") + "\n\n" + bulkHelp
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error { return job.chosen.read(cmd, args, setsTags) }
	each := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if job.chosen.many() {
			return f.run(job.run)(cmd, args)
		} else if job.dryRun {
			return usageErrorf("--dry-run goes with --tag, --host, --owned-by or -, and not with a CODE")
		}
		return each(cmd, args)
	}
	return job
}

func (j *bulkJob) run(cmd *cobra.Command, c *client.Client, _ []string) error {
	me, err := c.Me(cmd.Context())
	if err != nil {
		return err
	}
	j.note = readJobNote(me)
	j.note.pinTimes(cmd, j.patch)
	model := wire.Edit{Delete: j.patch == nil}
	if j.patch != nil {
		if model.Patch, err = json.Marshal(j.patch); err != nil {
			return err
		}
	}
	if err := tryEdit(cmd, c, model); err != nil {
		return err
	} else if err := j.note.settle(cmd, c); err != nil {
		return err
	}
	counted, err := newTally()
	if err != nil {
		return err
	}
	defer counted.close()
	if err := j.count(c, me, model, counted); err != nil {
		return err
	}
	if j.dryRun {
		return j.end()
	}
	if !j.yes && j.report.Counted > 0 {
		if err := confirm(cmd, fmt.Sprintf(j.verb.ask, linkCount(j.report.Counted)), j.chosen.piped); err != nil {
			return err
		}
	}
	j.note.keep(cmd)
	if err := j.apply(c, me, model, counted); err != nil {
		return err
	}
	j.note.forget()
	return j.end()
}

// noSuchVersion makes sure that an edit is refused.
const noSuchVersion = math.MaxInt32

// tryEdit has the node check an edit on a link that cannot exist, so that a mistake fails once and not for every link.
func tryEdit(cmd *cobra.Command, c *client.Client, edit wire.Edit) error {
	edit.Code, edit.Version = "/", noSuchVersion
	results, err := c.EditBatch(cmd.Context(), []wire.Edit{edit})
	if err == nil && results[0].Status == http.StatusBadRequest {
		return results[0].Error
	}
	return err
}

// count keeps the links that are to be changed, and says how many they are.
func (j *bulkJob) count(c *client.Client, me wire.Me, model wire.Edit, counted *tally) (err error) {
	add := func(edit wire.Edit) error {
		if j.report.Counted++; j.dryRun && j.json {
			return printJSON(j.cmd, edit)
		} else if j.dryRun {
			_, err := fmt.Fprintln(j.cmd.OutOrStdout(), linkName{edit.Code, edit.Domain}.shortURL(me.BaseURL))
			return err
		}
		return counted.add(edit)
	}
	if j.chosen.piped {
		err = j.readList(c, me, add)
		j.cmd.PrintErrf("The list has %s.\n", linkCount(j.report.Counted))
		return err
	}
	owners := map[string]bool{}
	err = j.chosen.each(j.cmd, c, func(link wire.Link) error {
		if len(owners) < 2 {
			owners[link.Owner] = true
		}
		edit := wire.Edit{Code: link.Code, Domain: link.Domain}
		if model.Delete {
			edit.Version = link.Version // a link that has changed since may no longer be meant
		} else if isDone(link, model.Patch, me) {
			j.report.Unchanged++
			return nil
		}
		return add(edit)
	})
	if err != nil {
		return err
	}
	j.cmd.PrintErrf("Found %s", linkCount(j.report.Counted+j.report.Unchanged))
	if len(owners) > 1 {
		j.cmd.PrintErr(" of several owners")
	}
	if j.report.Unchanged > 0 {
		j.cmd.PrintErrf(", and that leaves %s to change", humanize.Comma(int64(j.report.Counted)))
	}
	j.cmd.PrintErrln(".")
	return nil
}

func (j *bulkJob) apply(c *client.Client, me wire.Me, model wire.Edit, counted *tally) error {
	j.bar = newProgress(j.cmd, j.verb.doing, j.report.Counted)
	defer j.bar.under(c)()
	left, atOnce := j.report.Counted, 1
	if me.Role == wire.RoleAdmin {
		atOnce = client.AdminBatches
	}
	var unsure sync.Map
	err := c.EditAll(j.cmd.Context(), atOnce, func(yield func(wire.Edit, error) bool) {
		counted.edits(model)(func(edit wire.Edit, err error) bool {
			unsure.Store(linkName{edit.Code, edit.Domain}, nil)
			return yield(edit, err)
		})
	}, func(edit wire.Edit, result wire.Result) {
		unsure.Delete(linkName{edit.Code, edit.Domain})
		switch left--; {
		case result.Error != nil:
			j.fail(linkName{edit.Code, edit.Domain}.String(), map[string]any{"code": edit.Code, "domain": edit.Domain}, result.Error)
		case result.Unchanged:
			j.report.Unchanged++
		default:
			j.report.Changed++
		}
		if (j.report.Counted-left)%100 == 0 || left == 0 {
			j.bar.reach(j.report.Counted - left)
		}
	})
	if err == nil {
		return nil
	}
	for name := range unsure.Range {
		j.note.Unsure = append(j.note.Unsure, wire.Edit{Code: name.(linkName).code, Domain: name.(linkName).domain})
	}
	j.note.keep(j.cmd)
	return fmt.Errorf("%w\nup to %s of %s are not done; run the same command again to finish",
		orInterrupted(j.cmd, err), humanize.Comma(int64(left)), linkCount(j.report.Counted))
}

// orInterrupted spares whoever pressed Ctrl-C the words of the request that it cut short.
func orInterrupted(cmd *cobra.Command, err error) error {
	if cmd.Context().Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

func (j *bulkJob) fail(place string, fields map[string]any, cause error) {
	j.report.Failed++
	j.bar.hide()
	if j.cmd.PrintErrf("%s: %s\n", place, printable(cause.Error())); j.json {
		fields["error"] = cause.Error()
		_ = printJSON(j.cmd, fields) // the report that follows fails too
	}
}

func (j *bulkJob) end() (err error) {
	switch r := j.report; {
	case j.dryRun:
		j.cmd.PrintErrln("This was a dry run, and changed nothing.")
	case j.json:
		err = printJSON(j.cmd, r)
	case r.Unchanged > 0:
		_, err = fmt.Fprintf(j.cmd.OutOrStdout(), "%s %s; %s needed no change.\n", j.verb.done, linkCount(r.Changed), humanize.Comma(int64(r.Unchanged)))
	default:
		_, err = fmt.Fprintf(j.cmd.OutOrStdout(), "%s %s.\n", j.verb.done, linkCount(r.Changed))
	}
	if j.report.Failed > 0 {
		return fmt.Errorf("%s failed", linkCount(j.report.Failed))
	}
	return err
}

func linkCount(n int) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, "link", "")
}

// isDone spares a repeated job the links that it has dealt with, which would count against a rate limit.
// In doubt it is false, as the node too leaves such a link alone.
func isDone(link wire.Link, patch json.RawMessage, me wire.Me) bool {
	var has, wants map[string]json.RawMessage
	var tags struct {
		Add    []string `json:"add_tags"`
		Remove []string `json:"remove_tags"`
	}
	shown, err := json.Marshal(link)
	if cmp.Or(err, json.Unmarshal(shown, &has), json.Unmarshal(patch, &wants), json.Unmarshal(patch, &tags)) != nil {
		return false
	}
	// An admin's disabling locks another owner's link too, and the enabling unlocks it.
	if wants["disabled"] != nil && me.Role == wire.RoleAdmin && link.Owner != me.Owner && (string(has["locked"]) == "true") != link.Disabled {
		return false
	}
	for name, value := range wants {
		if name != "add_tags" && name != "remove_tags" && string(has[name]) != string(value) {
			return false
		}
	}
	return hasTags(link, tags.Add) && !slices.ContainsFunc(tags.Remove, func(tag string) bool { return hasTags(link, []string{tag}) })
}
