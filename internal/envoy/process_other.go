//go:build !linux

package envoy

import "syscall"

// processAttributes keeps a terminal's Ctrl-C from Envoy, which would cut calls in flight.
// Only Linux can also end Envoy when toolgate is killed.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
