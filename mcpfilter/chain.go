package mcpfilter

import (
	"toolgate/mcpfilter/authorize"
	"toolgate/mcpfilter/call"
	"toolgate/mcpfilter/handles"
	"toolgate/mcpfilter/lists"
	"toolgate/mcpfilter/scrub"
)

// newChain is the whole life of a call. A call goes down this list, and its
// events and its result come back up.
func (f *Filter) newChain() call.Handler {
	return call.Chain(f.upstream.Call,
		handles.New().Stage,  // task ids and requestState belong to one caller
		authorize.Stage,      // whatever extauthz has not decided
		lists.Stage,          // a caller sees only what it may use
		scrub.Stage(f.vault), // no secret comes back
	)
}
