//go:build heavy

package replicas

import (
	"testing"
	"time"

	"toolgate/e2e/harness"
	"toolgate/e2e/kube"
)

func TestServerSleepsOnlyWhenBothAreIdle(t *testing.T) {
	t.Parallel()
	const idle = 1500 * time.Millisecond
	ns, srv := kube.Start(t).Namespace(t), newServer(t)
	release := make(chan struct{})
	srv.OnTool("get_slow", func(x *harness.Exchange) {
		if x.Hold(release) {
			x.Text("done")
		}
	})
	mcp := ns.Deployment("mcp")
	mcp.Play(srv)
	servers := "servers:" + srv.Entry("ops", "runtime: {kubernetes: {deployment: mcp}, idle: "+idle.String()+"}")
	p := startPair(t, patient(harness.StartValkey(t))+servers, ns.ChartAccount(servers).Env())
	a, b := p.a.Modern(t, "ops", harness.Standard), p.b.Modern(t, "ops", harness.Standard)

	// The first replica wakes the server and falls idle; the second makes short calls, then a long one.
	a.Call("get_item", `{}`).WantOK()
	for end := time.Now().Add(2 * idle); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		b.Call("get_item", `{}`).WantOK()
	}
	call := b.Begin(b.Message("1", "tools/call", harness.CallParams("get_slow", `{}`)))
	harness.Eventually(t, "the call arrives", func() bool { return len(srv.Calls("get_slow")) == 1 })
	a.Call("get_item", `{}`).WantOK()
	time.Sleep(2 * idle)
	mcp.Want(1, 1)
	close(release)
	call.Reply().WantOK()

	mcp.Await(0)
	harness.Eventually(t, "the pod is gone", func() bool { return !harness.Listening(srv.Addr) })
	mcp.Want(0, 2)
	a.Call("create_item", `{}`).WantOK()
	b.Call("create_item", `{}`).WantOK()
	mcp.Want(1, 3)
}
