package bench

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

type progress struct {
	out      io.Writer
	terminal bool

	mu   sync.Mutex
	last time.Time
}

func newProgress(out io.Writer) *progress {
	if out == nil {
		out = io.Discard
	}
	file, ok := out.(*os.File)
	return &progress{out: out, terminal: ok && term.IsTerminal(int(file.Fd()))}
}

// tickf shows a line that the next one replaces. Off a terminal it shows one a second.
func (p *progress) tickf(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.terminal {
		// With wrapping off, a narrow window cuts the line instead of scrolling.
		fmt.Fprintf(p.out, "\r\x1b[?7l"+format+"\x1b[K\x1b[?7h", args...)
	} else if time.Since(p.last) > 900*time.Millisecond {
		p.last = time.Now()
		fmt.Fprintf(p.out, format+"\n", args...)
	}
}

// linef shows a line that stays.
func (p *progress) linef(format string, args ...any) {
	p.clear()
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintf(p.out, format+"\n", args...)
}

func (p *progress) clear() {
	if p.terminal {
		p.tickf("")
	}
}
