//go:build heavy

package initial

import (
	"path/filepath"
	"strings"
	"testing"

	"toolgate/e2e/harness"
)

func TestFromCommandToGateway(t *testing.T) {
	t.Parallel()
	// Nothing listens at the domain, so a call ends in the server's own error.
	env := map[string]string{
		"FRESHSERVICE_MODE": "admin", "FRESHSERVICE_DOMAIN": harness.FreeAddr(t), "FRESHSERVICE_APIKEY": key, "ENVOY_BIN": harness.Envoy(t),
	}
	dir := t.TempDir()
	p := harness.Launch(t, dir, env, harness.Binary(t), "init", "--name", "desk",
		"--env", "FRESHSERVICE_MODE", "--env", "FRESHSERVICE_DOMAIN", "--env", "FRESHSERVICE_APIKEY", "--", harness.Tool(t, "freshservice-mcp"))
	if code := p.Wait(); code != 0 {
		t.Fatalf("exit code %d", code)
	}
	text := read(t, dir)
	if strings.Contains(text+p.Stdout()+p.Stderr(), key) {
		t.Fatal("the server's key was kept or shown")
	}

	addr := harness.FreeAddr(t)
	harness.WriteFile(t, filepath.Join(dir, "toolgate.yaml"), strings.Replace(text, "127.0.0.1:8080", addr, 1))
	gw := harness.Attach(harness.Launch(t, dir, env, harness.Binary(t), "up"), addr, nil)
	harness.EachEra(t, func(t *testing.T, era harness.Era) {
		c := gw.Connect(t, era, "desk", tokenPattern.FindString(p.Stdout()))
		c.Call("delete_ticket", `{"ticket_id":1}`).WantError(200, -32602)
		if reply := c.Call("get_ticket_by_id", `{"ticket_id":1}`); !strings.Contains(reply.Text(), "connection attempts failed") {
			t.Errorf("got %s, want the server's own error", reply)
		}
	})
}
