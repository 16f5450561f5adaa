// Package authorize is the stage that asks the policy about whatever extauthz
// has not decided: the calls that the filter makes for a caller, and the call
// behind a late result.
package authorize

import (
	"context"

	"toolgate/internal/access"
	"toolgate/internal/decide"
	"toolgate/internal/wire"
	"toolgate/mcpfilter/call"
)

// Stage lets only allowed calls on.
func Stage(ctx context.Context, c *call.Call, next call.Handler) (call.Result, error) {
	c.Record.Caller = c.Caller
	if !c.Decided {
		decision, err := decide.Request(ctx, c.State.Policy, c.Caller, c.Server.Name, c.Request)
		if c.Mode, c.Required = decision.Mode, decision.Required; err != nil {
			decide.Shadow(ctx, c.State, c.Server.Name, c.Request, false, c.Record)
			return call.Result{}, err
		}
		c.Decided = true
	}
	decide.Shadow(ctx, c.State, c.Server.Name, c.Request, true, c.Record)
	if c.Late {
		if err := stillVisible(ctx, c); err != nil {
			return call.Result{}, err
		}
	}
	return next(ctx, c)
}

// stillVisible keeps a handle from outliving the access that it was made with.
func stillVisible(ctx context.Context, c *call.Call) (err error) {
	target := wire.Target{Kind: wire.KindOf(c.Origin.Method), Name: c.Origin.Name, Glance: true}
	switch target.Kind {
	case access.Method:
		if c.Origin.Method == wire.Complete {
			return nil // It has no mode of its own, and its prompt was visible.
		}
		target.Name = c.Origin.Method
	case access.Resource:
		if target.Name, err = wire.DecodeURI(target.Name); err != nil {
			return wire.Malformed(err.Error())
		}
	}
	_, err = decide.Target(ctx, c.State.Policy, c.Caller, c.Server.Name, c.Request, target)
	return err
}
