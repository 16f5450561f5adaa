package harness

import (
	"os"
	"strings"
	"testing"
)

// Valkey is a real one on loopback.
type Valkey struct {
	*Process
	Addr string

	t    testing.TB
	dir  string
	args []string
}

// StartValkey runs a Valkey until the test ends. It keeps nothing on disk unless
// the arguments, which may override the others, say so.
func StartValkey(t testing.TB, args ...string) *Valkey {
	t.Helper()
	v := &Valkey{Addr: FreeAddr(t), t: t, dir: t.TempDir()}
	host, port, _ := strings.Cut(v.Addr, ":")
	v.args = append([]string{"--bind", host, "--port", port, "--save", ""}, args...)
	v.Restart()
	return v
}

// Restart starts it again after Stop or Kill, on the same port.
func (v *Valkey) Restart() {
	v.t.Helper()
	v.Process = Launch(v.t, v.dir, nil, Tool(v.t, "valkey-server"), v.args...)
	v.Await("Valkey is ready", func() bool { return strings.Contains(v.Stdout(), "Ready to accept") })
}

// Kill ends it at once.
func (v *Valkey) Kill() {
	v.t.Helper()
	v.Signal(os.Kill)
	v.Wait()
}

// Config returns the line of config that makes it the store.
func (v *Valkey) Config() string { return "store: {valkey: {url: \"valkey://" + v.Addr + "\"}}\n" }
