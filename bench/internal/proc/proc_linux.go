package proc

import "syscall"

func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: EqualShares, Setpgid: !EqualShares, Pdeathsig: syscall.SIGKILL}
}
