package envoy

import "syscall"

// processAttributes keeps a terminal's Ctrl-C from Envoy, which would cut calls in flight,
// and has the kernel end Envoy if toolgate is killed.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
