// Package kube runs a real etcd and kube-apiserver on loopback for a test, and
// drives them with kubectl and helm. RBAC, ServiceAccount tokens and admission
// work as in any cluster. There is no kubelet and no controller, so Pods stay
// Pending and a Deployment makes none.
//
//	ns := kube.Start(t).Namespace(t)
//	ns.Helm("install", "gw", chart).OK()
package kube

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"toolgate/e2e/harness"
)

// Cluster is an API server that runs until the test that started it ends.
// Subtests may share it, each in its own Namespace.
type Cluster struct {
	// URL is the API server's address.
	URL string
	// CAFile holds the certificate that the server presents.
	CAFile string
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string

	dir    string
	token  string
	client *http.Client
}

const kubeconfig = `apiVersion: v1
kind: Config
current-context: test
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
contexts: [{name: test, context: {cluster: test, user: test, namespace: %q}}]
`

// Start starts a cluster and waits until it is ready.
func Start(t testing.TB) *Cluster {
	t.Helper()
	dir, addr := t.TempDir(), harness.FreeAddr(t)
	cert, token := harness.NewCert(t, "127.0.0.1"), rand.Text()
	c := &Cluster{URL: "https://" + addr, dir: dir, token: token}
	c.CAFile = c.write(t, "tls.crt", cert.CertPEM)
	c.Kubeconfig = c.write(t, "kubeconfig", fmt.Sprintf(kubeconfig, c.URL, c.CAFile, token, "default"))
	signer := harness.NewCert(t, "accounts")
	_, port, err := net.SplitHostPort(addr)
	harness.Must(t, err)
	server := launch(t, dir, "kube-apiserver",
		"--etcd-servers="+startEtcd(t, dir),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port,
		"--tls-cert-file="+c.CAFile, "--tls-private-key-file="+c.write(t, "tls.key", cert.KeyPEM),
		"--token-auth-file="+c.write(t, "tokens.csv", token+",admin,admin,system:masters\n"),
		"--authorization-mode=RBAC", "--service-account-issuer="+c.URL,
		"--service-account-key-file="+c.write(t, "accounts.crt", signer.CertPEM),
		"--service-account-signing-key-file="+c.write(t, "accounts.key", signer.KeyPEM),
		"--service-cluster-ip-range=10.96.0.0/16",
		// Without this, validation refuses a privileged Pod before Pod Security sees it.
		"--allow-privileged=true",
		// A loopback address is no valid endpoint, and the cache needs a newer etcd.
		"--endpoint-reconciler-type=none", "--watch-cache=false",
	)
	c.client = &http.Client{Timeout: harness.Patience, Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: cert.Pool, MinVersion: tls.VersionTLS12},
	}}
	t.Cleanup(c.client.CloseIdleConnections)
	server.Await("the API server listens", func() bool { return harness.Listening(addr) })
	server.Await("the API server is ready", func() bool {
		resp, err := c.client.Get(c.URL + "/readyz")
		return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
	})
	return c
}

func startEtcd(t testing.TB, dir string) (url string) {
	t.Helper()
	addr, peer := harness.FreeAddr(t), "http://"+harness.FreeAddr(t)
	url = "http://" + addr
	launch(t, dir, "etcd", "--data-dir=etcd",
		"--listen-client-urls="+url, "--advertise-client-urls="+url,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer,
	).Await("etcd listens", func() bool { return harness.Listening(addr) })
	return url
}

// launch starts a tool that is killed at the test's end: its data is thrown
// away, so a graceful stop would only cost time.
func launch(t testing.TB, dir, tool string, args ...string) *harness.Process {
	t.Helper()
	p := harness.Launch(t, dir, nil, harness.Tool(t, tool), args...)
	t.Cleanup(func() {
		if !p.Exited() {
			p.Signal(syscall.SIGKILL)
		}
	})
	return p
}

func (c *Cluster) write(t testing.TB, name, text string) (path string) {
	t.Helper()
	path = filepath.Join(c.dir, name)
	harness.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
