package main

import (
	"strings"
	"testing"
)

func TestUpstreamFlagsAsAnEntry(t *testing.T) {
	for want, flags := range map[string]upstreamFlags{
		`command: ["desk-mcp", "--title", "a \"b\"\n"]
env:
  "API_KEY": {env: "API_KEY"}
  "REGION": "eu=1, #2"`: {command: []string{"desk-mcp", "--title", "a \"b\"\n"}, env: []string{"API_KEY", "REGION=eu=1, #2"}},
		`url: "https://127.0.0.1/mcp"
headers:
  "Authorization": {env: "KEY", prefix: "Bearer "}
  "X-Api-Key": {file: "keys/a"}
  "X-Team": "ops"
tls: {caFile: "/ca.pem"}`: {
			url: "https://127.0.0.1/mcp", caFile: "/ca.pem",
			headers: []string{"Authorization=Bearer env:KEY", "X-Api-Key=file:conf/keys/a", "X-Team=ops"},
		},
	} {
		lines, err := flags.entry("conf/toolgate.yaml")
		if got := strings.Join(lines, "\n"); err != nil || got != want {
			t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
		}
	}
}
