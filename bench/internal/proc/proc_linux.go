package proc

import "syscall"

// Linux shares a core evenly between sessions. Within one, a server with more threads would starve
// its neighbour.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}
