// Package pinned holds the stages that hide a tool which is new, or whose
// definition has changed, since its server's lock file was written.
package pinned

import (
	"context"
	"crypto/sha256"
	"strings"

	"toolgate/internal/pins"
	"toolgate/internal/rawjson"
	"toolgate/internal/wire"
	"toolgate/mcpfilter/call"
)

// Calls is the stage that refuses such a tool. It follows the catalog's.
func Calls(ctx context.Context, c *call.Call, next call.Handler) (call.Result, error) {
	if lock := c.State.Pins[c.Server.Name]; lock != nil && c.Request.Method == wire.CallTool && c.Server.Composite(c.Request.Name) == nil {
		if status := lock.Check(c.Definition.Raw, c.Definition.Digest); status != pins.Pinned {
			return call.Result{}, wire.Unknown(c.Request, c.Request.Targets[0]).Because("not pinned: the tool is " + string(status))
		}
	}
	return next(ctx, c)
}

// Lists is the stage that takes such tools out of lists. It stands below any
// stage that edits a definition.
func Lists(ctx context.Context, c *call.Call, next call.Handler) (call.Result, error) {
	lock := c.State.Pins[c.Server.Name]
	if lock == nil {
		return next(ctx, c)
	}
	c.Rewrite(func(m *wire.Message) (*wire.Message, error) {
		if m.Result.Get("tools") != nil {
			m = m.With("result", filter(c, lock, m.Result))
		}
		return m, nil
	})
	result, err := next(ctx, c)
	if err == nil && c.Origin.Method == wire.ListTools && result.Value().Get("tools").Kind() == rawjson.Array {
		result = result.WithValue(filter(c, lock, result.Value()))
	}
	return result, err
}

func filter(c *call.Call, lock *pins.Lock, result rawjson.Value) rawjson.Value {
	var kept []rawjson.Value
	var hidden []string
	for tool := range result.Get("tools").Elements() {
		if status := lock.Check(tool, sha256.Sum256(tool)); status == pins.Pinned {
			kept = append(kept, tool)
		} else {
			hidden = append(hidden, tool.Get("name").Text()+" ("+string(status)+")")
		}
	}
	if hidden == nil {
		return result
	}
	c.Record.Reason = "not pinned, so hidden: " + strings.Join(hidden, ", ")
	return result.With("tools", rawjson.List(kept...))
}
