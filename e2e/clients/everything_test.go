//go:build heavy

package clients

import (
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"toolgate/e2e/harness"
)

// everything is npm's server-everything on one of its transports.
type everything struct {
	transport, addr string
	process         *harness.Process
}

func npmProgram(t *testing.T, name string) (node, script string) {
	tools := filepath.Join(harness.Root(t), ".tools")
	return filepath.Join(tools, "bin/node"), filepath.Join(tools, "npm/node_modules/.bin", name)
}

// eachTransport starts the server, and Envoy in front of it as "plain" and as "bridged".
func eachTransport(t *testing.T, test func(*testing.T, *everything, *harness.Gateway)) {
	for _, transport := range []string{"stdio", "sse", "streamableHttp"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			e := &everything{transport: transport, addr: harness.FreeAddr(t)}
			e.start(t)
			// The tool that fetches a URL gets no mode, so the readers of these tests cannot call it.
			entry := e.entry(t) + `, tools: [{match: [echo, get-env, trigger-long-running-operation, trigger-sampling-request], mode: read}]`
			test(t, e, harness.Start(t, harness.Up, harness.Spec{Config: "servers:\n  plain: {" + entry + "}\n  bridged: {bridge: true, " + entry + "}"}))
		})
	}
}

func (e *everything) entry(t *testing.T) string {
	switch e.transport {
	case "sse":
		return fmt.Sprintf(`url: "http://%s/sse", transport: sse`, e.addr)
	case "streamableHttp":
		return fmt.Sprintf(`url: "http://%s/mcp"`, e.addr)
	}
	node, script := npmProgram(t, "mcp-server-everything")
	return fmt.Sprintf(`command: [sh, -c, 'echo $$ > "$HOME/pid"; exec "$@"', sh, %q, %q, stdio]`, node, script)
}

func (e *everything) start(t *testing.T) {
	if e.transport == "stdio" {
		return
	}
	_, port, err := net.SplitHostPort(e.addr)
	harness.Must(t, err)
	node, script := npmProgram(t, "mcp-server-everything")
	preload := filepath.Join(harness.Root(t), "e2e/clients/testdata/loopback.mjs")
	e.process = harness.Launch(t, t.TempDir(), map[string]string{"PORT": port}, node, "--import", preload, script, e.transport)
	e.process.Await("it listens", func() bool { return harness.Listening(e.addr) })
}

// restart makes the server lose every session. toolgate itself starts a stdio server again.
func (e *everything) restart(t *testing.T, gw *harness.Gateway) {
	if e.transport != "stdio" {
		e.process.Stop()
		e.start(t)
		return
	}
	const script = `pid=$(cat pid) && kill -9 "$pid" && while kill -0 "$pid"; do sleep 0.05; done`
	if harness.Launch(t, gw.Dir, nil, "sh", "-c", script).Wait() != 0 {
		t.Fatal("could not end the server")
	}
}

func wantEcho(c *harness.Client) {
	c.Call("echo", `{"message":"café"}`).WantOK().Want("result.content.0.text", `"Echo: café"`)
}

// wantProgress wants a tool to report these steps under the client's own token, and then succeed.
func wantProgress(t *testing.T, c *harness.Client, tool, arguments string, steps ...int64) {
	t.Helper()
	meta := `"progressToken":"mine"`
	if c.Era == harness.Modern {
		meta += "," + harness.ModernMeta
	}
	reply := c.Request("tools/call", harness.WithMembers(harness.CallParams(tool, arguments), `"_meta":{`+meta+`}`))
	for _, step := range steps {
		if event := awaitMethod(reply, "notifications/progress"); event.Get("params.progressToken").Str != "mine" || event.Get("params.progress").Int() != step {
			t.Errorf("got %s, want step %d", event.Data, step)
		}
	}
	reply.WantOK()
}

func awaitMethod(reply *harness.Reply, method string) harness.Event {
	for {
		if event := reply.Next(); event.Get("method").Str == method {
			return event
		}
	}
}

func TestEverythingListsCallsAndReportsProgress(t *testing.T) {
	eachTransport(t, func(t *testing.T, _ *everything, gw *harness.Gateway) {
		for _, server := range []string{"plain", "bridged"} {
			t.Run(server, func(t *testing.T) {
				harness.EachEra(t, func(t *testing.T, era harness.Era) {
					c := gw.Connect(t, era, server, harness.Reader)
					names := listNames(c)
					if !slices.Contains(names, "echo") || slices.Contains(names, "get-sum") {
						t.Errorf("a reader sees %v", names)
					}
					wantEcho(c)
					wantProgress(t, c, "trigger-long-running-operation", `{"duration":0.1,"steps":2}`, 1, 2)
					if env := c.Call("get-env", `{}`).WantOK().Text(); strings.Contains(env, "E2E_") {
						t.Errorf("the server got the gateway's environment: %s", env)
					}
				})
			})
		}
	})
}

func listNames(c *harness.Client) (names []string) {
	for _, name := range c.Request("tools/list", `{}`).WantOK().Get("result.tools.#.name").Array() {
		names = append(names, name.Str)
	}
	return names
}

func TestEverythingIsDiscoveredOnlyWhereBridged(t *testing.T) {
	eachTransport(t, func(t *testing.T, e *everything, gw *harness.Gateway) {
		gw.Modern(t, "bridged", harness.Reader).Request("server/discover", `{}`).WantOK().Want("result.supportedVersions", `["2026-07-28"]`)
		probe := gw.Modern(t, "plain", harness.Reader).Request("server/discover", `{}`)
		if relayed := e.transport == "streamableHttp"; probe.Get("result").Exists() == relayed {
			t.Errorf("the probe gave %s", probe)
		}
		for _, server := range []string{"plain", "bridged"} {
			if names, err := connectGoSDK(t, gw.URL+"/"+server+"/mcp", harness.Reader, harness.Modern).list(); err != nil || !slices.Contains(names, "echo") {
				t.Errorf("%s: a client of both eras listed %v and %v", server, names, err)
			}
		}
	})
}

func TestEverythingSamplesAndSurvivesARestart(t *testing.T) {
	eachTransport(t, func(t *testing.T, e *everything, gw *harness.Gateway) {
		for _, era := range []harness.Era{harness.Legacy, harness.Modern} {
			c := gw.Connect(t, era, "plain", harness.Reader)
			use := func() {
				wantEcho(c)
				if era == harness.Legacy {
					wantSampling(t, c)
				}
			}
			use()
			e.restart(t, gw)
			use()
		}
	})
}

// wantSampling calls a tool that the server has only for a client that offered sampling.
func wantSampling(t *testing.T, c *harness.Client) {
	t.Helper()
	reply := c.Call("trigger-sampling-request", `{"prompt":"hello"}`)
	id := awaitMethod(reply, "sampling/createMessage").Get("id").Raw
	c.Post(`{"jsonrpc":"2.0","id":` + id + `,"result":{"role":"assistant","model":"m","content":{"type":"text","text":"sampled words"}}}`).WantStatus(202)
	if text := reply.WantOK().Text(); !strings.Contains(text, "sampled words") {
		t.Errorf("the tool gave %q", text)
	}
}
