// Package inflight lets a legacy client's notifications/cancelled end a call
// that its server does not know by the client's id.
package inflight

import (
	"context"
	"slices"
	"sync"

	"toolgate/internal/rawjson"
	"toolgate/mcpfilter/call"
)

// Calls holds the calls that can be cancelled. The zero Calls is ready.
type Calls struct {
	mu   sync.Mutex
	byID map[name][]*context.CancelFunc
}

type name struct{ owner, server, session, id string }

func nameOf(c *call.Call, id rawjson.Value) name {
	n := name{owner: c.Caller.Owner(), server: c.Server.Name, id: string(id)}
	if c.Session != nil {
		n.session = c.Session.ID
	}
	return n
}

// Track returns a context that Cancel can end, and what to call when the call is over.
func (cs *Calls) Track(ctx context.Context, c *call.Call) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	n := nameOf(c, c.Request.ID)
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.byID == nil {
		cs.byID = map[name][]*context.CancelFunc{}
	}
	cs.byID[n] = append(cs.byID[n], &cancel)
	return ctx, func() {
		cancel()
		cs.mu.Lock()
		defer cs.mu.Unlock()
		if cs.byID[n] = slices.DeleteFunc(cs.byID[n], func(other *context.CancelFunc) bool { return other == &cancel }); len(cs.byID[n]) == 0 {
			delete(cs.byID, n)
		}
	}
}

// Cancel ends the calls that a cancellation names, and reports whether there were any.
func (cs *Calls) Cancel(c *call.Call) bool {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	named := cs.byID[nameOf(c, c.Request.Params.Get("requestId"))]
	for _, cancel := range named {
		(*cancel)()
	}
	return len(named) > 0
}
