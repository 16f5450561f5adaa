package config

import (
	"strings"
	"testing"
)

func TestOIDCMistakes(t *testing.T) {
	const a, b = `issuer: "https://a.example", audience: x`, `issuer: "https://b.example", audience: x`
	for entries, want := range map[string]string{
		`{audience: x}`:                                             "needs the key issuer",
		`{issuer: toolgate, audience: x}`:                           "must be a URL",
		`{issuer: "http://a.example", audience: x}`:                 "only on loopback",
		`{issuer: "https://a.example/.well-known/x"}`:               "not the discovery document",
		`{issuer: "https://a.example"}`:                             "no publicURL",
		`{issuer: "https://a.example", audience: []}`:               "the list is empty",
		`{` + a + `, jwksURL: "http://a.example/keys"}`:             "only on loopback",
		`{` + a + `, jwksFile: keys.json, caFile: ca.pem}`:          "nothing is fetched",
		`{` + a + `, scopes: "mcp email"}`:                          "one word",
		`{` + a + `, groupsClaim: $.groups}`:                        "joined by dots",
		`{` + a + `, keysRefresh: 1ms}`:                             "from 1s to 24h",
		`{` + a + `, groupPrefix: a}, {` + b + `}`:                  "each needs a groupPrefix",
		`{` + a + `, groupPrefix: a}, {` + b + `, groupPrefix: ab}`: "overlaps",
		`{` + a + `, groupPrefix: a}, {` + a + `, groupPrefix: b}`:  "duplicate issuer",
	} {
		_, err := Parse([]byte("listen: 0.0.0.0:8080\nauth: {oidc: ["+entries+"]}"), "/c.yaml")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", entries, err, want)
		}
	}
}

func TestIssuerKeepsItsSpelling(t *testing.T) {
	c := parse(t, `auth: {oidc: {issuer: "https://Login.example/"}}`)
	if got := c.Auth.OIDC[0].URL; got != "https://Login.example/" || c.BaseURL() != "http://"+DefaultListen {
		t.Errorf("got the issuer %s and the base URL %s", got, c.BaseURL())
	}
}
