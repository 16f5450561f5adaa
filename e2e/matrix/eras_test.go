package matrix

import (
	"net/http"
	"testing"

	h "toolgate/e2e/harness"
)

func TestErasShareOneGateway(t *testing.T) {
	for _, kind := range serverKinds {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			gw := h.Start(t, h.Serve, h.Spec{Config: kind.start(t).config()})
			legacy, modern := gw.Legacy(t, "ops", h.Reader), gw.Modern(t, "ops", h.Reader)
			for range 2 {
				legacy.Call("get_rules", `{}`).WantOK().Want("result.resultType", "")
				modern.Call("get_rules", `{}`).WantOK().Want("result.resultType", `"complete"`)
			}
			legacy.Delete().WantStatus(http.StatusOK)
			legacy.Call("get_echo", `{}`).WantStatus(http.StatusNotFound)
			modern.Call("get_echo", `{}`).WantOK()
			gw.Client(t, "ops", h.Reader).Request("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"old","version":"1"}}`).
				Want("result.protocolVersion", `"2025-06-18"`)
		})
	}
}

func TestModernClientWritesOnceToAnyLegacyServer(t *testing.T) {
	for name, refuse := range map[string]h.Handler{
		"bare 400": func(x *h.Exchange) { x.W.WriteHeader(http.StatusBadRequest) },
		"bare 404": func(x *h.Exchange) { x.W.WriteHeader(http.StatusNotFound) },
		"400 with no id": func(x *h.Exchange) {
			x.JSON(http.StatusBadRequest, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"Server not initialized"}}`)
		},
		"400 with its own id": func(x *h.Exchange) {
			x.JSON(http.StatusBadRequest, `{"jsonrpc":"2.0","id":"server-error","error":{"code":-32600,"message":"Missing session ID"}}`)
		},
		"ignores the version": nil,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			srv := h.NewServer(t, h.ServerSpec{Sessions: refuse != nil, Before: func(x *h.Exchange) bool {
				if x.IsModern() && refuse != nil {
					refuse(x)
					return true
				}
				x.Header.Del("Mcp-Protocol-Version")
				return false
			}})
			srv.On("server/discover", func(x *h.Exchange) { x.Error(-32601, "Method not found") })
			runs := make(chan struct{}, 10)
			srv.OnTool("create_item", func(x *h.Exchange) { runs <- struct{}{}; h.Echo(x) })
			c := h.Start(t, h.Serve, h.Spec{Config: "servers:" + srv.Entry("ops", "bridge: true")}).Modern(t, "ops", h.Admin)
			c.Call("create_item", `{}`).WantOK().Want("result.resultType", `"complete"`)
			c.Request("server/discover", `{}`).WantOK().Want("result.supportedVersions", `["2026-07-28"]`)
			c.Request("prompts/list", `{}`).WantError(http.StatusNotFound, -32601)
			if len(runs) != 1 {
				t.Errorf("the tool ran %d times", len(runs))
			}
		})
	}
}

func TestLegacyClientFollowsRequestState(t *testing.T) {
	t.Parallel()
	const again = `{"resultType":"input_required","requestState":"later"}`
	srv := h.NewServer(t, h.ServerSpec{})
	srv.On("initialize", func(x *h.Exchange) { x.W.WriteHeader(http.StatusBadRequest) })
	srv.OnTool("get_never", h.Returns(again))
	srv.OnTool("get_item", func(x *h.Exchange) {
		if x.Get("params.requestState").Str != "later" {
			x.Result(again)
			return
		}
		x.Result(`{"content":[],"structuredContent":[1]}`)
	})
	c := h.Start(t, h.Serve, h.Spec{Config: "servers:" + srv.Entry("ops")}).Legacy(t, "ops", h.Reader)
	c.Call("get_item", `{}`).Want("result", `{"content":[]}`)
	c.Call("get_never", `{}`).WantToolError("UPSTREAM_ERROR")
	c.Request("prompts/list", `{}`).WantError(http.StatusOK, -32601)
}
