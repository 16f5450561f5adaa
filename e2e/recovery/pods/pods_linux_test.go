package pods

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"path/filepath"
	"testing"

	"toolgate/e2e/harness"
	"toolgate/gateway"
	"toolgate/internal/config"
)

const name = "ops.example.test"

// fleet is two pods behind one name, and two replicas of the gateway.
type fleet struct {
	*zone
	pods     map[string]*harness.Server
	replicas [2]string
	host     string
}

func newFleet(t *testing.T) *fleet {
	t.Helper()
	for _, proxy := range []string{"HTTPS_PROXY", "https_proxy"} {
		t.Setenv(proxy, "")
	}
	for variable, token := range harness.TokenEnv() {
		t.Setenv(variable, token)
	}
	t.Setenv("E2E_KEY", "e2e-key-5c1d8a3f7b2e4960a8d3c6f1b7e2094d")
	_, port, err := net.SplitHostPort(harness.FreeAddr(t))
	harness.Must(t, err)
	f := &fleet{zone: newZone(t, 2, 3), pods: map[string]*harness.Server{}, host: name + ":" + port}
	cert := harness.NewCert(t, name)
	for _, ip := range []string{"127.0.0.2", "127.0.0.3"} {
		pod := harness.NewServer(t, harness.ServerSpec{Sessions: true, TLS: &tls.Config{Certificates: cert.Chain, MinVersion: tls.VersionTLS12}})
		pod.OnTool("get_pod", func(x *harness.Exchange) { x.Text(ip) })
		pod.Addr = ip + ":" + port
		pod.Restart()
		f.pods[ip] = pod
	}
	spec := harness.Spec{
		Config: "key: {env: E2E_KEY}\nservers:" + f.pods["127.0.0.2"].Entry("ops", "url: https://"+f.host+"/mcp", "tls: {caFile: ca.pem}"),
		Files:  map[string]string{"ca.pem": cert.CertPEM},
	}
	for i := range f.replicas {
		f.replicas[i] = serve(t, spec) + "/ops/mcp"
	}
	return f
}

func serve(t *testing.T, spec harness.Spec) string {
	t.Helper()
	addr := harness.FreeAddr(t)
	cfg, err := config.Load(filepath.Join(spec.Write(t, addr), "toolgate.yaml"))
	harness.Must(t, err)
	ctx, stop := context.WithCancel(context.Background())
	ready, done := make(chan string, 1), make(chan error, 1)
	go func() {
		done <- gateway.Serve(ctx, gateway.Options{
			Config: cfg, Log: slog.New(slog.DiscardHandler), Stdout: io.Discard, Stderr: io.Discard, Version: "test",
			Ready: func(url string) { ready <- url },
		})
	}()
	t.Cleanup(func() {
		stop()
		harness.Must(t, harness.Receive(t, "the gateway stops", done))
	})
	harness.Receive(t, "the gateway is ready", ready)
	return "http://" + addr
}

func (f *fleet) ask(c *harness.Client, replica int) string {
	c.URL = f.replicas[replica%len(f.replicas)]
	return c.Call("get_pod", `{}`).WantOK().Text()
}

// connect makes sessions as a client of both eras does, and returns them by pod.
func (f *fleet) connect(t *testing.T) map[string][]*harness.Client {
	t.Helper()
	clients := map[string][]*harness.Client{}
	for range 40 {
		harness.NewClient(t, f.replicas[0], harness.Reader).Connect(harness.Modern).Request("server/discover", `{}`).WantOK()
		c := harness.NewClient(t, f.replicas[0], harness.Reader).Connect(harness.Legacy)
		pod := f.ask(c, 0)
		clients[pod] = append(clients[pod], c)
	}
	for ip := range f.pods {
		if len(clients[ip]) < 3 {
			t.Fatalf("%s has %d of 40 sessions", ip, len(clients[ip]))
		}
	}
	return clients
}

func (f *fleet) wantOn(t *testing.T, pod string, clients []*harness.Client) {
	t.Helper()
	for _, c := range clients {
		for replica := range 4 {
			if got := f.ask(c, replica); got != pod {
				t.Fatalf("a call reached %s, want %s", got, pod)
			}
		}
	}
}

func TestSessionsSpreadStayAndRecoverOnAnotherPod(t *testing.T) {
	f := newFleet(t)
	clients := f.connect(t)
	for ip, pod := range f.pods {
		f.wantOn(t, ip, clients[ip])
		if got, want := len(pod.Calls("get_pod")), 5*len(clients[ip]); got != want {
			t.Errorf("%s got %d calls, want %d", ip, got, want)
		}
	}
	f.pods["127.0.0.2"].Stop()
	// A call that meets a connection just as it closes may have run, and so fails.
	for _, replica := range f.replicas {
		c := clients["127.0.0.2"][0]
		c.URL = replica
		harness.Eventually(t, "a ping is answered", func() bool { return c.Request("ping", `{}`).Get("result").Exists() })
	}
	f.wantOn(t, "127.0.0.3", clients["127.0.0.2"])
	for _, pod := range f.pods {
		for _, r := range pod.Requests() {
			if got, want := fmt.Sprint(r.Host, " ", r.TLS.ServerName), f.host+" "+name; got != want {
				t.Fatalf("Host and TLS name are %s, want %s", got, want)
			}
		}
	}
}

func TestAddressThatLeftDNSGetsNoRequest(t *testing.T) {
	f := newFleet(t)
	clients := f.connect(t)["127.0.0.2"]
	f.wantOn(t, "127.0.0.2", clients)
	f.set(3)
	for replica := range f.replicas {
		harness.Eventually(t, "the replica has asked DNS again", func() bool { return f.ask(clients[0], replica) == "127.0.0.3" })
	}
	before := len(f.pods["127.0.0.2"].Requests())
	f.wantOn(t, "127.0.0.3", clients[1:])
	clients[1].Delete().WantStatus(200)
	if after := len(f.pods["127.0.0.2"].Requests()); after != before {
		t.Errorf("the address got %d more requests", after-before)
	}
}
