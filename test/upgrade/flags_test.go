package upgrade

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	commandLine = regexp.MustCompile(`(?m)^  (\w[\w-]*) `)
	// The groups are the shorthand, the name, what stands for its value, and its default.
	flagLine = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S+)?  .*?(?: \(default ("[^"]*"|[^ :]+)\))?$`)
)

func flagsIn(help string) map[string][]string {
	_, section, _ := strings.Cut(help, "\nFlags:\n")
	flags := map[string][]string{}
	for _, line := range flagLine.FindAllStringSubmatch(section, -1) {
		flags[line[2]] = line
	}
	return flags
}

func TestCommandsAndFlagsStay(t *testing.T) {
	old, now, seen := released(t), current(t), 0
	var compare func(command ...string)
	compare = func(command ...string) {
		name, args := strings.Join(append([]string{"hopring"}, command...), " "), append(slices.Clone(command), "--help")
		// Help for a command that has gone would be its parent's.
		was, is := old.run(t, 0, "", args...), flagsIn(now.run(t, 0, "Usage:\n  "+name, args...))
		for flag, before := range flagsIn(was) {
			seen++
			switch after := is[flag]; {
			case after == nil:
				t.Errorf("%s has lost %s", name, flag)
			case before[1] != "" && after[1] != before[1], (before[3] == "") != (after[3] == ""), before[4] != after[4]:
				t.Errorf("%s %s has another shorthand, kind or default:\n%s\n%s", name, flag, before[0], after[0])
			}
		}
		_, commands, _ := strings.Cut(was, "Available Commands:\n")
		commands, _, _ = strings.Cut(commands, "\n\n")
		for _, line := range commandLine.FindAllStringSubmatch(commands, -1) {
			compare(append(slices.Clone(command), line[1])...)
		}
	}
	if compare(); seen < 300 {
		t.Errorf("only %d flags were found in the released help", seen)
	}
}
