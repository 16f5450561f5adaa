// Package decide puts a request to the policy and words the refusal. extauthz
// and the filter both use it, so they cannot differ.
package decide

import (
	"context"
	"net/http"

	"toolgate/internal/access"
	"toolgate/internal/identity"
	"toolgate/internal/live"
	"toolgate/internal/policy"
	"toolgate/internal/wire"
)

// Request asks about everything that a request touches. The error is nil only
// if all of it is allowed; the decision is the refusing one, or else the first.
func Request(ctx context.Context, engine *policy.Engine, caller *identity.Caller, server string, r *wire.Request) (policy.Decision, error) {
	first, err := Target(ctx, engine, caller, server, r, r.Targets[0])
	if err != nil {
		return first, err
	}
	for _, target := range r.Targets[1:] {
		if decision, err := Target(ctx, engine, caller, server, r, target); err != nil {
			return decision, err
		}
	}
	return first, nil
}

// Target asks about one thing on behalf of a request.
func Target(ctx context.Context, engine *policy.Engine, caller *identity.Caller, server string, r *wire.Request, t wire.Target) (policy.Decision, error) {
	question := policy.Question{Caller: caller, Server: server, Kind: t.Kind, Name: t.Name, Arguments: t.Arguments}
	var decision policy.Decision
	if t.Glance {
		decision = engine.See(ctx, question)
	} else {
		decision = engine.Decide(ctx, question)
	}
	switch decision.Verdict {
	case policy.Allowed:
		return decision, nil
	case policy.NoAccess:
		return decision, wire.Refuse(http.StatusForbidden, "the caller has no access to this server")
	case policy.Hidden:
		return decision, wire.Unknown(r, t).Because(decision.Reason)
	}
	return decision, Denial(decision)
}

// Denial words a decision that a rule refused, or that could not be made.
func Denial(decision policy.Decision) *wire.Fault {
	return &wire.Fault{Code: wire.PolicyDenied, Message: decision.Reason, Cause: decision.Err}
}

// AnyServer refuses a caller that has a mode on no server.
func AnyServer(ctx context.Context, state *live.State, caller *identity.Caller) error {
	for server := range state.Config.Servers {
		if mode, err := state.Policy.Mode(ctx, caller, server); err == nil && mode != access.None {
			return nil
		}
	}
	return wire.Refuse(http.StatusForbidden, "the caller has no access to any server")
}
