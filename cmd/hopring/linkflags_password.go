package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// passwordFlags say where a link's password is. None takes the password itself, which the process list
// and the shell's history would show.
type passwordFlags struct {
	ask, remove    bool
	file, variable string
}

func (p *passwordFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&p.ask, "ask-password", false, "give the link a password, which you then type")
	flags.StringVar(&p.file, "password-file", "", "give it the password in this `file`, or - for standard input")
	flags.StringVar(&p.variable, "password-env", "", "give it the password in the environment variable of this `name`")
	flags.BoolVar(&p.remove, "no-password", false, "leave the link without a password")
	cmd.MarkFlagsMutuallyExclusive("ask-password", "password-file", "password-env", "no-password")
}

// read returns nil if no flag gives a password. Its errors leave out the flags' values, in case one
// is the password after all.
func (p *passwordFlags) read(cmd *cobra.Command) (*string, error) {
	var flag, password string
	var err error
	switch {
	case p.ask:
		flag = "--ask-password"
		password, err = askPassword(cmd)
	case cmd.Flag("password-file").Changed:
		flag = "--password-file"
		password, err = readOptionFile(cmd, p.file)
		if failed, ok := errors.AsType[*os.PathError](err); ok {
			err = failed.Err
		}
		password = strings.TrimRight(password, "\r\n")
	case cmd.Flag("password-env").Changed:
		flag = "--password-env"
		if password = os.Getenv(p.variable); password == "" {
			err = errors.New("that variable is empty or not exported; give its name, without a $")
		}
	default:
		return nil, nil
	}
	switch {
	case err != nil:
	case password == "":
		err = errors.New("the password is empty")
	case strings.ContainsAny(password, "\r\n"):
		err = errors.New("the password must be one line")
	case !utf8.ValidString(password):
		err = errors.New("the password is not UTF-8 text")
	default:
		return &password, nil
	}
	return nil, fmt.Errorf("%s: %w", flag, err)
}

// askPassword asks twice, as nobody can read the password back.
func askPassword(cmd *cobra.Command) (string, error) {
	terminal := int(os.Stdin.Fd())
	state, err := term.GetState(terminal)
	if err != nil {
		return "", errors.New("standard input is not a terminal; use --password-file or --password-env")
	}
	defer func() { _ = term.Restore(terminal, state) }() // Ctrl-C would leave the echo off
	var typed [2]string
	for i, prompt := range []string{"Password for the link: ", "Again: "} {
		cmd.PrintErr(prompt)
		typed[i], err = interruptibly(cmd.Context(), func() ([]byte, error) { return term.ReadPassword(terminal) })
		if cmd.PrintErrln(); err != nil {
			return "", err
		}
	}
	if typed[0] != typed[1] {
		return "", errors.New("the two differ")
	}
	return typed[0], nil
}
