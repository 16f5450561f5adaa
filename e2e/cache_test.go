package e2e

import (
	"fmt"
	"sync/atomic"
	"testing"

	"toolgate/e2e/harness"
)

const cachedTools = `tools: [{match: "get_*", mode: read, cache: 60s}, {match: get_secret, mode: admin}, {match: get_common, cacheScope: shared},` +
	` {match: get_status, cache: 0s}, {match: "create_*", mode: standard}]`

// counting answers each call with its number.
func counting() harness.Handler {
	var n atomic.Int64
	return func(x *harness.Exchange) { x.Text(fmt.Sprint(n.Add(1))) }
}

func wantText(t *testing.T, reply *harness.Reply, want string) *harness.Reply {
	t.Helper()
	if got := reply.Text(); got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	return reply
}

func startCached(t *testing.T, mode harness.Mode, lines ...string) (*harness.Server, *harness.Gateway) {
	srv := harness.NewServer(t, harness.ServerSpec{Sessions: true})
	for _, tool := range []string{"get_item", "get_common", "get_status", "get_secret"} {
		srv.OnTool(tool, counting())
	}
	return srv, harness.Start(t, mode, harness.Spec{Config: "servers:" + srv.Entry("ops", append(lines, cachedTools)...)})
}

func TestACachedResultIsItsCallersOwn(t *testing.T) {
	harness.Each(t, func(t *testing.T, mode harness.Mode) {
		_, gw := startCached(t, mode)
		reader, other := gw.Legacy(t, "ops", harness.Reader), gw.Legacy(t, "ops", harness.Reader2)
		wantText(t, reader.Call("get_item", `{"a":1,"b":9007199254740993}`), "1").Want("result._meta", "")
		if hit := wantText(t, reader.Call("get_item", `{ "b":9007199254740993, "a":1}`), "1"); !hit.Get("result._meta.toolgate/cache.ageMs").Exists() {
			t.Errorf("a hit does not say its age: %s", hit)
		}
		wantText(t, gw.Legacy(t, "ops", harness.Reader).Call("get_item", `{"a":1,"b":9007199254740993}`), "1")
		wantText(t, reader.Call("get_item", `{"a":1,"b":9007199254740992}`), "2")
		wantText(t, other.Call("get_item", `{"a":1,"b":9007199254740993}`), "3")
		wantText(t, gw.Modern(t, "ops", harness.Reader).Call("get_item", `{"a":1,"b":9007199254740993}`), "4")

		wantText(t, reader.Call("get_common", `{}`), "1")
		wantText(t, other.Call("get_common", `{}`), "1")
		wantText(t, reader.Call("get_status", `{}`), "1")
		wantText(t, reader.Call("get_status", `{}`), "2")
		wantText(t, gw.Legacy(t, "ops", harness.Admin).Call("get_secret", `{}`), "1")
		reader.Call("get_secret", `{}`).WantError(200, -32602)
		gw.Audit(t).Await(harness.Fields{"tool": "get_common", "caller": "reader2", "cached": "true"})
	})
}

func TestAStatefulServersResultsStayInTheirSession(t *testing.T) {
	harness.Each(t, func(t *testing.T, mode harness.Mode) {
		_, gw := startCached(t, mode, "recover: false")
		first := gw.Legacy(t, "ops", harness.Reader)
		wantText(t, first.Call("get_item", `{}`), "1")
		wantText(t, first.Call("get_item", `{}`), "1")
		wantText(t, gw.Legacy(t, "ops", harness.Reader).Call("get_item", `{}`), "2")
	})
}

func TestOnlyCompleteSuccessesAreStored(t *testing.T) {
	harness.Each(t, func(t *testing.T, mode harness.Mode) {
		srv, gw := startCached(t, mode)
		client := gw.Modern(t, "ops", harness.Reader)
		for i, first := range []harness.Handler{
			harness.Returns(`{"content":[],"isError":true}`),
			harness.Returns(harness.TextResult(`{"error":"the backend is down"}`)),
			func(x *harness.Exchange) { x.Error(-32000, "no") },
			harness.Returns(`{"resultType":"input_required","requestState":"s"}`),
		} {
			arguments := fmt.Sprintf(`{"case":%d}`, i)
			srv.OnTool("get_item", first)
			reply := client.Call("get_item", arguments)
			srv.OnTool("get_item", counting())
			want := "1"
			if state := reply.Get("result.requestState"); state.Exists() {
				wantText(t, client.Request("tools/call", harness.WithMembers(harness.CallParams("get_item", arguments), `"requestState":`+state.Raw)), "1")
				want = "2"
			}
			wantText(t, client.Call("get_item", arguments), want)
		}
	})
}

func TestAWriteEmptiesTheCacheAndAnOverlappingReadIsNotStored(t *testing.T) {
	harness.Each(t, func(t *testing.T, mode harness.Mode) {
		srv, gw := startCached(t, mode)
		reader, writer := gw.Modern(t, "ops", harness.Reader), gw.Modern(t, "ops", harness.Standard)
		wantText(t, reader.Call("get_item", `{}`), "1")
		writer.Call("create_item", `{}`).WantOK()
		wantText(t, reader.Call("get_item", `{}`), "2")

		release := make(chan struct{})
		srv.OnTool("get_common", func(x *harness.Exchange) { x.Hold(release); x.Text("old") })
		slow := reader.Begin(reader.Message("1", "tools/call", harness.CallParams("get_common", `{}`)))
		harness.Eventually(t, "the read arrives", func() bool { return len(srv.Calls("get_common")) == 1 })
		writer.Call("create_item", `{}`).WantOK()
		close(release)
		wantText(t, slow.Reply(), "old")
		srv.OnTool("get_common", counting())
		wantText(t, reader.Call("get_common", `{}`), "1")
	})
}

func TestEqualCallsShareOneAndOutliveTheFirstCaller(t *testing.T) {
	harness.Each(t, func(t *testing.T, mode harness.Mode) {
		srv, gw := startCached(t, mode)
		release := make(chan struct{})
		srv.OnTool("get_item", func(x *harness.Exchange) { x.Hold(release); x.Text("once") })
		client := gw.Modern(t, "ops", harness.Reader)
		var calls []*harness.Pending
		for i := range 100 {
			calls = append(calls, client.Begin(client.Message(fmt.Sprint(i), "tools/call", harness.CallParams("get_item", `{}`))))
			harness.Eventually(t, "the first call arrives", func() bool { return len(srv.Calls("get_item")) > 0 })
		}
		// By the time that these have made the round trip, others have joined.
		for range 20 {
			client.Call("get_status", `{}`).WantOK()
		}
		calls[0].Abandon()
		gw.Audit(t).Await(harness.Fields{"tool": "get_item", "error_type": "cancelled"})
		close(release)
		for i, pending := range calls[1:] {
			wantText(t, pending.Reply(), "once").Want("id", fmt.Sprint(i+1))
		}
		if n := len(srv.Calls("get_item")); n != 1 {
			t.Errorf("the server got %d calls", n)
		}
	})
}

func TestModernListsAreCachedForTheirTTLAndFilteredEachTime(t *testing.T) {
	harness.Each(t, func(t *testing.T, mode harness.Mode) {
		srv, gw := startCached(t, mode, "cacheScope: shared")
		srv.On("tools/list", harness.Returns(`{"tools":[{"name":"get_item"},{"name":"reboot"}],"ttlMs":60000,"cacheScope":"public"}`))
		gw.Modern(t, "ops", harness.Admin).Request("tools/list", `{}`).Want("result.tools.#", "2")
		gw.Modern(t, "ops", harness.Reader).Request("tools/list", `{}`).Want("result.tools.#", "1").Want("result.cacheScope", `"private"`)
		if n := len(srv.Received("tools/list")); n != 1 {
			t.Errorf("the server got %d lists", n)
		}
	})
}
