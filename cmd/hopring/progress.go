package main

import (
	"io"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"hopring/internal/client"
	"hopring/internal/wire"
)

// progress is a bar on standard error. A nil one shows nothing.
type progress struct {
	cmd      *cobra.Command
	bar      *progressbar.ProgressBar
	terminal bool
	logged   time.Time
}

// newProgress counts up to total, which is -1 if it is unknown. Where standard error is no
// terminal, it writes the bar as a line every few seconds, and once at the end.
func newProgress(cmd *cobra.Command, verb string, total int) *progress {
	if total == 0 {
		return nil
	}
	p := &progress{cmd: cmd, terminal: term.IsTerminal(int(os.Stderr.Fd())), logged: time.Now()}
	p.bar = progressbar.NewOptions(total,
		progressbar.OptionSetDescription(verb), progressbar.OptionSetWidth(24), progressbar.OptionShowCount(),
		progressbar.OptionSetWriter(io.Discard), progressbar.OptionSetSpinnerChangeInterval(0))
	return p
}

func (p *progress) add(n int) {
	if p == nil {
		return
	}
	_ = p.bar.Add(n) // it fails only past the total, if a file grows while it is read
	if p.terminal {
		p.hide()
		p.cmd.PrintErr(p.line())
	} else if time.Since(p.logged) > 5*time.Second {
		p.logged = time.Now()
		p.cmd.PrintErrln(p.line())
	}
}

// hide clears the bar's line for other output, until the next add.
func (p *progress) hide() {
	if p != nil && p.terminal {
		p.cmd.PrintErr("\r\x1b[K")
	}
}

func (p *progress) end() {
	if p.hide(); p != nil && p.line() != "" {
		p.cmd.PrintErrln(p.line())
	}
}

func (p *progress) line() string { return strings.TrimSpace(p.bar.String()) }

// reach is add for a caller that knows the total so far.
func (p *progress) reach(n int) {
	if p != nil {
		p.add(n - int(p.bar.State().CurrentNum))
	}
}

// under keeps a client's messages off the bar's line, and returns end.
func (p *progress) under(c *client.Client) (end func()) {
	tell := c.OnWait
	c.OnWait = func(cause *wire.Problem, wait time.Duration) {
		p.hide()
		tell(cause, wait)
	}
	return p.end
}
