package config

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// issue writes a self-signed certificate for name, and its key.
func issue(t *testing.T, name, certFile, keyFile string) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	for path, block := range map[string]*pem.Block{
		certFile: {Type: "CERTIFICATE", Bytes: must[[]byte](t)(x509.CreateCertificate(rand.Reader, template, template, public, private))},
		keyFile:  {Type: "PRIVATE KEY", Bytes: must[[]byte](t)(x509.MarshalPKCS8PrivateKey(private))},
	} {
		if err := os.WriteFile(path, pem.EncodeToMemory(block), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestClientTrustsTheBundleAndFollowsItsCertificate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		cert, key := dir+"/crt", dir+"/key"
		issue(t, "first", cert, key)
		c, err := ServerTLS{CAFile: cert, CertFile: cert, KeyFile: key}.Client()
		if err != nil || c.InsecureSkipVerify {
			t.Fatal(c, err)
		}
		shows := func(want string) *x509.Certificate {
			t.Helper()
			time.Sleep(time.Second)
			got, err := c.GetClientCertificate(nil)
			if err != nil || got.Leaf.DNSNames[0] != want {
				t.Fatalf("want the certificate %s; error %v", want, err)
			}
			return got.Leaf
		}
		if _, err := shows("first").Verify(x509.VerifyOptions{Roots: c.RootCAs}); err != nil {
			t.Error(err)
		}
		issue(t, "half-written", cert, dir+"/elsewhere")
		shows("first")
		issue(t, "second", cert, key)
		shows("second")
	})
}

func TestClientNamesTheFileThatItCannotUse(t *testing.T) {
	for settings, want := range map[ServerTLS]string{
		{CAFile: "missing.pem"}:                         "missing.pem",
		{CAFile: "tls_test.go"}:                         "no PEM certificate",
		{CertFile: "tls_test.go", KeyFile: "config.go"}: "tls.certFile tls_test.go",
	} {
		if _, err := settings.Client(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
