package extauthz

import (
	"testing"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
)

func TestTheZeroVerdictDenies(t *testing.T) {
	if response := toEnvoy(verdict{}, ""); response.GetStatus().GetCode() == 0 || response.GetOkResponse() != nil {
		t.Fatal(response)
	}
}

func TestAMeshsOlderFormIsRead(t *testing.T) {
	in := &authv3.AttributeContext_HttpRequest{Path: "/a/mcp?token=x", Headers: map[string]string{"authorization": "Bearer t"}, Body: "{}"}
	r := fromEnvoy(in)
	if body, err := r.body(2); err != nil || string(body) != "{}" || r.path != "/a/mcp" || r.header.Get("Authorization") != "Bearer t" {
		t.Fatal(r, err)
	}
	in.Headers["x-envoy-auth-partial-body"] = "true"
	if _, err := fromEnvoy(in).body(2); err == nil {
		t.Fatal("half a body was accepted")
	}
}
