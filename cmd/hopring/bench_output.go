package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"hopring/bench"
)

type benchOutput struct {
	json, quiet bool
	html        string
}

func addBenchOutput(cmd *cobra.Command) *benchOutput {
	o := new(benchOutput)
	cmd.Flags().BoolVar(&o.json, "json", false, "print the report as JSON, which bench compare reads")
	cmd.Flags().StringVar(&o.html, "html", "", "also write the report, with plots, to this `file`")
	cmd.Flags().BoolVarP(&o.quiet, "quiet", "q", false, "show no progress")
	return o
}

func (o *benchOutput) run(cmd *cobra.Command, run func(progress io.Writer) (*bench.Report, error)) error {
	progress := cmd.ErrOrStderr()
	if o.quiet {
		progress = nil
	}
	var report *bench.Report
	err := o.show(cmd, func() (_ benchResult, err error) {
		report, err = run(progress)
		return report, err
	})
	if err == nil && !report.Passed {
		return fmt.Errorf("the run failed: %s", strings.Join(report.Failures, "; "))
	}
	return err
}

type benchResult interface {
	WriteText(io.Writer) error
	WriteHTML(io.Writer) error
}

// show opens the page first, so that a bad path does not waste a run, and renames it last, so that
// a run that fails to start does not destroy the last report.
func (o *benchOutput) show(cmd *cobra.Command, get func() (benchResult, error)) (err error) {
	var page *os.File
	if o.html != "" {
		if info, err := os.Stat(o.html); err == nil && !info.Mode().IsRegular() {
			return usageErrorf("--html: %s is not a regular file", o.html)
		}
		if page, err = os.CreateTemp(filepath.Dir(o.html), ".report-*"); err != nil {
			return fmt.Errorf("--html: %w", err)
		}
		defer os.Remove(page.Name())
		defer page.Close()
	}
	result, err := get()
	if err != nil {
		return err
	}
	if o.json {
		err = printJSON(cmd, result)
	} else {
		err = result.WriteText(cmd.OutOrStdout())
	}
	if page == nil {
		return err
	}
	if failed := errors.Join(result.WriteHTML(page), page.Chmod(0o644), page.Close()); failed != nil {
		return fmt.Errorf("--html: %w", failed)
	}
	return errors.Join(err, os.Rename(page.Name(), o.html))
}
