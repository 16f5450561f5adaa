//go:build heavy

package scaling

import (
	"github.com/tidwall/gjson"

	"toolgate/e2e/harness"
)

func status(c *harness.Client) gjson.Result {
	return gjson.Parse(c.Call("ops-status", `{}`).WantOK().Text())
}

func (s scene) wantState(c *harness.Client, state string) {
	s.Helper()
	if got := status(c); got.Get("state").Str != state || !got.Get("owned").Bool() {
		s.Fatalf("the status is %s, want %s and owned", got, state)
	}
}

func twoCallers(s scene) {
	gw := s.start(harness.Up, "10m", "broker: true")
	one, two := gw.Legacy(s, "ops", harness.Reader), gw.Modern(s, "ops", harness.Reader2)
	one.Request("tools/list", `{}`).Want("result.tools.#", "5")
	s.wantState(one, "stopped")
	s.mcp.Want(0, 0)

	one.Call("ops-start", `{}`).WantOK()
	two.Call("ops-call", `{"tool_name":"get_item","tool_arguments":{}}`).WantOK()
	one.Call("ops-stop", `{}`).WantOK()
	one.Call("ops-stop", `{}`).WantOK()
	s.wantState(one, "ready")
	if left := status(two).Get("idle_in_seconds").Int(); left < 1 || left > 600 {
		s.Errorf("it is idle in %d s, want at most 600", left)
	}
	s.mcp.Want(1, 1)

	two.Call("ops-stop", `{}`).WantOK()
	s.mcp.Want(0, 2)
	s.wantState(two, "stopped")
}

func stopDuringStart(s scene) {
	s.srv.Stop()
	c := harness.Start(s.T, harness.Serve, s.spec("10m", "broker: true")).Modern(s, "ops", harness.Reader)
	start := c.Begin(c.Message("1", "tools/call", harness.CallParams("ops-start", `{}`)))
	s.mcp.Await(1)
	s.wantState(c, "starting")
	start.Abandon()
	c.Call("ops-stop", `{}`).WantOK()
	s.mcp.Await(0)

	s.mcp.Play(s.srv)
	c.Call("ops-start", `{}`).WantOK()
	s.mcp.Want(1, 3)
}
