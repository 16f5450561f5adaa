//go:build heavy

package freshservice

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"toolgate/e2e/harness"
)

// At this length, the base64 of the key alone is not the start of its Basic form.
const apiKey = "Zq7xK2mVb9TfLw4RcY1"

// basicKey is the key as the server sends it.
var basicKey = base64.StdEncoding.EncodeToString([]byte(apiKey + ":X"))

// api mocks Freshservice. Each list has two items and a next page.
type api struct {
	*httptest.Server
	domain, certPEM, items string
	// failing makes it answer 503 with a page that quotes the credentials, as a careless proxy would.
	failing atomic.Bool

	mu       sync.Mutex
	requests []string
}

func newAPI(t *testing.T) *api {
	t.Helper()
	cert := harness.NewCert(t, "127.0.0.1")
	a := &api{certPEM: cert.CertPEM, items: read(t, "e2e/freshservice/testdata/api.json")}
	a.Server = httptest.NewUnstartedServer(a)
	a.TLS = &tls.Config{Certificates: cert.Chain, MinVersion: tls.VersionTLS12}
	a.StartTLS()
	t.Cleanup(a.Close)
	a.domain = a.Listener.Addr().String()
	return a
}

// received returns each request so far as its method, path and body.
func (a *api) received() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.requests)
}

func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || r.Header.Get("Authorization") != "Basic "+basicKey {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	a.mu.Lock()
	a.requests = append(a.requests, r.Method+" "+r.URL.Path+" "+string(body))
	a.mu.Unlock()
	if a.failing.Load() {
		http.Error(w, "no backend for "+apiKey+", Authorization: Basic "+basicKey, http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Link", `<https://`+a.domain+`/api/v2/list?page=2>; rel="next"`)
	_, _ = io.WriteString(w, a.answer(path.Base(strings.TrimSuffix(r.URL.Path, "/filter"))))
}

func (a *api) answer(kind string) string {
	if item := gjson.Get(a.items, kind); item.Exists() {
		return fmt.Sprintf(`{%q:[%s,%s]}`, kind, harness.WithMembers(item.Raw, `"id":1`), harness.WithMembers(item.Raw, `"id":2`))
	}
	if kind == "me" {
		return `{"agent":{"id":77}}`
	}
	return `{"ticket":{"id":1,"attachments":[{"id":9,"canonical_url":"https://` + a.domain + `/helpdesk/attachments/9"}]}}`
}
