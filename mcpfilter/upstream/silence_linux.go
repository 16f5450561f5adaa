package upstream

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// longestSilence is how long a server's host may leave bytes unacknowledged. A
// vanished node resets nothing, and Linux alone would retry for 15 minutes.
const longestSilence = 20 * time.Second

func limitSilence(_, _ string, socket syscall.RawConn) error {
	return socket.Control(func(fd uintptr) {
		// Where a sandbox lacks the option, the server's timeout still holds.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(longestSilence.Milliseconds())) // A descriptor fits.
	})
}
