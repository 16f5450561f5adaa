//go:build heavy

package faults

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"toolgate/e2e/harness"
)

// holdWrite returns once the server is running a write that it will never answer.
func holdWrite(l *load, c *harness.Client) <-chan outcome {
	l.t.Helper()
	ended := make(chan outcome, 1)
	go func() { ended <- l.write(c, "create_slowly", "") }()
	harness.Eventually(l.t, "the write runs", func() bool { return len(l.srv.Calls("create_slowly")) > 0 })
	return ended
}

func hang(x *harness.Exchange) { x.Hold(nil) }

func wantFault(t *testing.T, o outcome, code string, retryable bool) {
	t.Helper()
	if f := o.fault(); f.Get("code").Str != code || f.Get("retryable").Bool() != retryable {
		t.Errorf("got %s, want %s with retryable %t", o, code, retryable)
	}
}

func TestServerIsKilled(t *testing.T) {
	t.Parallel()
	srv, addr := newServer(t), harness.FreeAddr(t)
	srv.OnTool("create_slowly", hang)
	self, err := os.Executable()
	harness.Must(t, err)
	front := startService(t, t.TempDir(), map[string]string{frontAddr: addr, frontTarget: srv.Addr}, addr, self)
	d := startSplit(t, "servers:"+srv.Entry("ops", "url: http://"+addr+"/mcp"), "")
	l, c := startLoad(t, d.Gateway, srv), d.Legacy(t, "ops", harness.Standard)
	held := holdWrite(l, c)

	front.Kill()
	srv.ForgetSessions()
	wantFault(t, <-held, "UPSTREAM_UNAVAILABLE", false)
	l.awaitOutage()
	wantFault(t, l.write(c, "create_item", ""), "UPSTREAM_UNAVAILABLE", true)
	front.Restart()
	l.awaitService()
}

func TestExtauthzIsKilled(t *testing.T) {
	t.Parallel()
	srv := newServer(t)
	d := startSplit(t, "servers:"+srv.Entry("ops"), "")
	l, c := startLoad(t, d.Gateway, srv), d.Modern(t, "ops", harness.Standard)

	d.extauthz.Kill()
	l.awaitOutage()
	c.Call("create_item", `{"note":"`+forbidden+`"}`).WantStatus(http.StatusServiceUnavailable)
	d.extauthz.Restart()
	l.awaitService()
}

func TestFilterIsKilled(t *testing.T) {
	t.Parallel()
	srv := newServer(t)
	srv.OnTool("create_slowly", hang)
	d := startSplit(t, "servers:"+srv.Entry("ops"), "")
	l, c := startLoad(t, d.Gateway, srv), d.Modern(t, "ops", harness.Standard)
	held := holdWrite(l, c)

	d.filter.Kill()
	if o := <-held; o.status != http.StatusServiceUnavailable {
		t.Errorf("the write in flight got %s, want 503", o)
	}
	l.awaitOutage()
	c.Call("get_item", `{}`).WantStatus(http.StatusServiceUnavailable)
	d.filter.Restart()
	l.awaitService()
}

func TestValkeyIsKilled(t *testing.T) {
	t.Parallel()
	srv, valkey := newServer(t), harness.StartValkey(t)
	tools := `tools: [{match: "get_*", mode: read, cache: 60s}, {match: "create_*", mode: standard, rateLimit: 100000/m}]`
	d := startSplit(t, valkey.Config()+"servers:"+srv.Entry("ops", tools)+srv.Entry("quiet", tools), "")
	// The load's writes clear the cache of ops, so another entry shows whether caching works.
	l, c := startLoad(t, d.Gateway, srv), d.Modern(t, "quiet", harness.Reader)
	cached := func() bool {
		seen := len(srv.Calls("get_cached"))
		c.Call("get_cached", `{}`).WantOK()
		return len(srv.Calls("get_cached")) == seen
	}
	srv.OnTool("get_cached", harness.Echo)
	harness.Eventually(t, "results are cached", cached)

	valkey.Kill()
	harness.Eventually(t, "calls go uncached", func() bool { return !cached() })
	l.wantUnharmed()
	valkey.Restart()
	harness.Eventually(t, "results are cached again", cached)
	l.wantUnharmed()
}

const jaegerConfig = `
service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines: {traces: {receivers: [otlp], exporters: [jaeger_storage_exporter]}}
  telemetry: {metrics: {level: none}, logs: {level: error}}
extensions:
  jaeger_storage: {backends: {mem: {memory: {max_traces: 100000}}}}
  jaeger_query: {storage: {traces: mem}, enable_tracing: false, http: {endpoint: %q}, grpc: {endpoint: %q}}
receivers:
  otlp: {protocols: {grpc: {endpoint: %q}}}
exporters:
  jaeger_storage_exporter: {trace_storage: mem}
`

func TestCollectorIsKilled(t *testing.T) {
	t.Parallel()
	srv, query, otlp := newServer(t), harness.FreeAddr(t), harness.FreeAddr(t)
	env := map[string]string{"CONFIG": fmt.Sprintf(jaegerConfig, query, harness.FreeAddr(t), otlp)}
	jaeger := startService(t, t.TempDir(), env, query, harness.Tool(t, "jaeger"), "--config", "env:CONFIG")
	d := startSplit(t, "tracing: {endpoint: http://"+otlp+"}\nservers:"+srv.Entry("ops"), "")
	l, traces := startLoad(t, d.Gateway, srv), harness.NewTraces(t, "http://"+query)
	awaitSpans := func() {
		for _, name := range []string{"toolgate-mcpfilter", "toolgate-extauthz", "toolgate-envoy"} {
			traces.AwaitSearch(name, nil)
		}
	}
	awaitSpans()

	jaeger.Kill()
	d.filter.Await("the filter warns", func() bool { return strings.Contains(d.filter.Stderr(), "WARN") })
	l.wantUnharmed()
	jaeger.Restart() // It comes back empty.
	awaitSpans()
	l.wantUnharmed()
}
