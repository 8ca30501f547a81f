package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

var errDeclined = errors.New("nothing was changed")

// ask returns a line that is typed at the terminal, which it opens itself if standard input was data.
func ask(cmd *cobra.Command, question string, pipedIn bool) (string, error) {
	terminal := os.Stdin
	if name := "/dev/tty"; pipedIn {
		if runtime.GOOS == "windows" {
			name = "CONIN$"
		}
		if opened, err := os.Open(name); err == nil {
			defer opened.Close()
			terminal = opened
		}
	}
	if !term.IsTerminal(int(terminal.Fd())) {
		return "", fmt.Errorf("there is no terminal to ask at, so %w; give --yes to go ahead", errDeclined)
	}
	cmd.PrintErr(question, " ")
	answer, err := interruptibly(cmd.Context(), func() ([]byte, error) { return bufio.NewReader(terminal).ReadSlice('\n') })
	if errors.Is(err, io.EOF) {
		return "", errDeclined
	}
	return strings.TrimSpace(answer), err
}

// confirm returns nil only for a yes.
func confirm(cmd *cobra.Command, question string, pipedIn bool) error {
	answer, err := ask(cmd, question+" [y/N]", pipedIn)
	if err == nil && !strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes") {
		return errDeclined
	}
	return err
}
