package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"hopring/bench"
)

func newBenchCompareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare BEFORE.json AFTER.json",
		Short: "Compare two reports of bench --json",
		Long: `Sets two reports side by side. With four runs or more in each, from --repeat or from appending
reports to one file, it compares medians, and a change counts only if the Mann-Whitney U test
gives p <= 0.05. With fewer, noise alone often exceeds the tolerance. If the machine's speed drifts,
load both servers by turns. A wrong answer in the second report always gives exit status 1.`,
		Example: `  hopring bench --repeat 6 --json > before.json
  hopring bench --repeat 6 --json > after.json
  hopring bench compare before.json after.json --html comparison.html`,
		Args: cobra.ExactArgs(2),
	}
	tolerance := cmd.Flags().Float64("tolerance", 10, "exit with 1 if the rate, p50, p99 or share of failures is worse by more than this `percent`")
	var output benchOutput
	cmd.Flags().BoolVar(&output.json, "json", false, "print JSON")
	cmd.Flags().StringVar(&output.html, "html", "", "also write the comparison, with plots, to this `file`")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if !(*tolerance >= 0) {
			return usageErrorf("--tolerance must be a percentage of 0 or more")
		}
		var reports [2]*bench.Report
		for i, path := range args {
			if reports[i], err = readBenchReport(path); err != nil {
				return err
			}
		}
		c := bench.Compare(reports[0], reports[1], *tolerance)
		err = output.show(cmd, func() (benchResult, error) { return c, nil })
		if err == nil && len(c.Regressions) > 0 {
			return fmt.Errorf("worse than --tolerance %g%% allows: %s", *tolerance, strings.Join(c.Regressions, "; "))
		}
		return err
	}
	return cmd
}

func readBenchReport(path string) (*bench.Report, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	report, err := bench.ReadReport(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return report, nil
}
