package e2e

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"toolgate/e2e/harness"
)

// startWritingTo runs a gateway whose stdout, and so its audit log, is the file at path.
func startWritingTo(t *testing.T, mode harness.Mode, path string) (*harness.Gateway, harness.Metrics) {
	t.Helper()
	metrics, addr, env := harness.NewMetrics(t), harness.FreeAddr(t), harness.TokenEnv()
	env["ENVOY_BIN"] = harness.Envoy(t)
	dir := harness.Spec{Config: metrics.Config() + "servers:" + harness.NewServer(t, harness.ServerSpec{}).Entry("ops")}.Write(t, addr)
	return harness.Attach(harness.Launch(t, dir, env, "sh", "-c", `exec "$0" "$1" >"$2"`, harness.Binary(t), string(mode), path), addr, nil), metrics
}

func TestFullDiskFailsNoCall(t *testing.T) {
	harness.Each(t, func(t *testing.T, mode harness.Mode) {
		gw, metrics := startWritingTo(t, mode, "/dev/full")
		c := gw.Modern(t, "ops", harness.Reader)
		for i := range 5 {
			c.Call("get_item", `{}`).WantOK()
			metrics.Want(dropped, fields{"sink": "file"}, float64(i+1))
		}
		wantEqual(t, "the exit code", gw.Stop(), 0)
		wantEqual(t, "the number of warnings", warnings(gw.Stderr(), "audit"), 1)
	})
}

func TestRefusalsCannotPushOutAnAllowedCall(t *testing.T) {
	harness.Each(t, func(t *testing.T, mode harness.Mode) {
		// A pipe that nobody reads yet is a disk that has stalled.
		path := filepath.Join(t.TempDir(), "stalled")
		harness.Must(t, syscall.Mkfifo(path, 0o600))
		pipe, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		harness.Must(t, err)
		defer func() { _ = pipe.Close() }()
		gw, metrics := startWritingTo(t, mode, path)
		c := gw.Modern(t, "ops", harness.Reader)
		args := `{"pad":"` + strings.Repeat("x", 2000) + `"}`
		for sent := 0; metrics.Value(dropped, fields{"sink": "file"}) == 0; sent += 500 {
			if sent > 100_000 {
				t.Fatalf("nothing was dropped of %d records, want a bounded queue", sent)
			}
			for range 500 {
				c.Call("reboot", args)
			}
		}
		for range 10 {
			c.Call("get_item", `{}`).WantOK()
			c.Call("reboot", args)
		}
		gw.Signal(syscall.SIGTERM)
		log, err := io.ReadAll(pipe)
		harness.Must(t, err)
		wantEqual(t, "the number of allowed records", strings.Count(string(log), `"get_item"`), 10)
	})
}
