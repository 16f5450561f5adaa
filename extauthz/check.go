// Package extauthz decides whether a request may reach the filter: its origin,
// its token, its form and the policy. It serves that one check to Envoy over
// gRPC, and to a gateway with no Envoy as HTTP middleware.
package extauthz

import (
	"context"
	"errors"
	"log/slog"
	"net/http"

	"toolgate/internal/decide"
	"toolgate/internal/grant"
	"toolgate/internal/identity"
	"toolgate/internal/live"
	"toolgate/internal/wire"
)

// Service is the check.
type Service struct {
	Current *live.Current
	Log     *slog.Logger
}

// request is an HTTP request, from either way in.
type request struct {
	method, path string
	header       http.Header
	// body is called at most once, and not before the token has been checked.
	body func(limit int64) ([]byte, error)
}

// verdict is the check's outcome. Its zero value refuses.
type verdict struct {
	// pass lets the request on, with grant unless the path is public.
	pass    bool
	grant   *grant.Grant
	request *wire.Request
	body    []byte

	// header goes on the response, whoever makes it.
	header http.Header
	status int
	answer []byte
}

func (s *Service) check(ctx context.Context, state *live.State, r request) verdict {
	v := verdict{request: new(wire.Request)}
	if err := s.admit(ctx, state, r, &v); err != nil {
		v.refuse(err)
	}
	return v
}

func (s *Service) admit(ctx context.Context, state *live.State, r request, v *verdict) error {
	if err := errors.Join(allowOrigin(state.Config, r.header, v), wire.RefuseRepeats(r.header)); err != nil {
		return err
	}
	switch {
	case r.method == http.MethodOptions:
		preflight(r.header, v)
		return nil
	case r.path == wire.HealthPath:
		v.pass = true
		return nil
	case isWellKnown(r.path):
		return wire.Refuse(http.StatusNotFound, "no such document")
	}
	caller, err := state.Verifier.Verify(ctx, identity.Bearer(r.header))
	if err != nil {
		v.set("WWW-Authenticate", challenge(err))
		return wire.Refuse(http.StatusUnauthorized, err.Error())
	}
	server, _ := wire.Route(r.path)
	if state.Config.Servers[server] == nil {
		return wire.UnknownServer()
	}
	if v.body, err = r.body(state.Config.Limits.RequestBytes); err != nil {
		return err
	}
	if v.request, err = wire.ParseHTTP(r.method, r.header, v.body); err != nil {
		return err
	}
	decision, err := decide.Request(ctx, state.Policy, caller, server, v.request)
	if decision.Err != nil {
		s.Log.Error("the policy failed, so the request is refused", "server", server, "error", decision.Err)
	}
	if err != nil {
		return err
	}
	v.pass, v.grant = true, &grant.Grant{Caller: caller, Mode: decision.Mode, Required: decision.Required}
	return nil
}

func (v *verdict) refuse(err error) {
	status, message := wire.Answer(v.request, err)
	v.pass, v.grant, v.status, v.answer = false, nil, status, message.Raw
	v.set("Content-Type", wire.JSON)
	if status == http.StatusMethodNotAllowed {
		v.set("Allow", allowedMethods)
	}
}

func (v *verdict) set(name, value string) {
	if v.header == nil {
		v.header = http.Header{}
	}
	v.header.Set(name, value)
}
