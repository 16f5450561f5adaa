package grant

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"toolgate/internal/access"
	"toolgate/internal/identity"
	"toolgate/internal/seal"
)

func TestAGrantIsGoodForOneRequestAndAShortTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ring, err := seal.NewRing(strings.Repeat("k", seal.MinKeyBytes))
		if err != nil {
			t.Fatal(err)
		}
		request := Request{"POST", "/a/mcp", []byte("{}")}
		signed, err := Grant{Caller: &identity.Caller{Subject: "ci", Groups: []string{"sre"}}, Mode: access.Full}.Sign(ring, request)
		if err != nil {
			t.Fatal(err)
		}
		if g, err := Verify(ring, signed, request); err != nil || g.Caller.Groups[0] != "sre" || g.Mode != access.Full {
			t.Fatal(g, err)
		}
		for _, other := range []Request{{"GET", "/a/mcp", []byte("{}")}, {"POST", "/b/mcp", []byte("{}")}, {"POST", "/a/mcp", []byte("{ }")}} {
			if _, err := Verify(ring, signed, other); err == nil {
				t.Errorf("it is good for %q too", other)
			}
		}
		time.Sleep(Lifetime + time.Second)
		if _, err := Verify(ring, signed, request); err == nil {
			t.Error("it has not expired")
		}
		if _, err := (Grant{Caller: &identity.Caller{Subject: strings.Repeat("x", MaxBytes)}}).Sign(ring, request); err == nil {
			t.Error("a grant over the cap was signed")
		}
	})
}
