//go:build heavy

package clients

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"toolgate/e2e/harness"
)

func TestOperationsServerServesBothEras(t *testing.T) {
	t.Parallel()
	// Nothing listens at the domain, so a call ends in the server's own error.
	gw := harness.Start(t, harness.Up, harness.Spec{Env: map[string]string{"DESK_KEY": serverKey}, Config: fmt.Sprintf(`
servers:
  desk:
    command: [%q]
    env: {FRESHSERVICE_MODE: admin, FRESHSERVICE_DOMAIN: %q, FRESHSERVICE_APIKEY: {env: DESK_KEY}}
    tools: [{match: "get_*", mode: read}]`, harness.Tool(t, "freshservice-mcp"), harness.FreeAddr(t))})
	harness.EachEra(t, func(t *testing.T, era harness.Era) {
		gw.Connect(t, era, "desk", harness.Admin).Request("tools/list", `{}`).WantOK().Want("result.tools.#", "111")
		c := gw.Connect(t, era, "desk", harness.Reader)
		if names := listNames(c); !slices.Contains(names, "get_ticket_by_id") || slices.Contains(names, "delete_ticket") {
			t.Errorf("a reader sees %v", names)
		}
		c.Call("delete_ticket", `{"ticket_id":1}`).WantError(200, -32602)
		c.Call("get_ticket_by_id", `{}`).WantToolError("INVALID_TOOL_ARGUMENTS")
		if reply := c.Call("get_ticket_by_id", `{"ticket_id":1}`); !strings.Contains(reply.Text(), "connection attempts failed") {
			t.Errorf("got %s, want the server's own error", reply)
		}
	})
	gw.Audit(t).AwaitCount(2, harness.Fields{"tool": "get_ticket_by_id", "decision": "allow", "success": "false"})
	if strings.Contains(gw.Stdout()+gw.Stderr(), serverKey) {
		t.Error("the server's key is in a log")
	}
}

func TestLegacyClientUsesAStatelessServer(t *testing.T) {
	t.Parallel()
	addr := harness.FreeAddr(t)
	server := harness.Launch(t, t.TempDir(), nil, harness.Tool(t, "everything-server"), "-http="+addr, "-stateless=true")
	server.Await("it listens", func() bool { return harness.Listening(addr) })
	gw := harness.Start(t, harness.Up, harness.Spec{Config: fmt.Sprintf(`servers: {all: {url: "http://%s/mcp"}}`, addr)})
	c := gw.Legacy(t, "all", harness.Admin)
	if names := listNames(c); !slices.Contains(names, "test_simple_text") {
		t.Errorf("listed %v", names)
	}
	c.Call("test_simple_text", `{}`).WantOK()
	wantProgress(t, c, "test_tool_with_progress", `{}`, 0, 50, 100)
}
