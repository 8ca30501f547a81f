package load

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// timer sleeps on a timerfd. On Linux time.Sleep rounds up to a millisecond, which would be counted
// as latency and is ten times what a redirect takes.
type timer struct {
	fd   int
	file *os.File
}

func newTimer() timer {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return timer{}
	}
	return timer{fd, os.NewFile(uintptr(fd), "timerfd")}
}

func (t timer) sleep(d time.Duration) {
	if t.file == nil || unix.TimerfdSettime(t.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil) != nil {
		time.Sleep(d)
		return
	}
	var expirations [8]byte
	_, _ = t.file.Read(expirations[:]) // the caller looks at the clock
}

func (t timer) close() { t.file.Close() }
