package mcpfilter

import (
	"toolgate/mcpfilter/authorize"
	"toolgate/mcpfilter/call"
	"toolgate/mcpfilter/catalog"
	"toolgate/mcpfilter/handles"
	"toolgate/mcpfilter/lists"
	"toolgate/mcpfilter/record"
	"toolgate/mcpfilter/scrub"
)

// newChain is the whole life of a call. A call goes down this list, and its
// events and its result come back up.
func (f *Filter) newChain() call.Handler {
	server := call.Chain(f.upstream.Call, scrub.Stage(f.vault)) // no secret comes back
	tools := catalog.New(f.log, server)
	return call.Chain(server,
		record.Stage(f.reporter), // one audit record, whatever happens below
		handles.New().Stage,      // task ids and requestState belong to one caller
		authorize.Stage,          // whatever extauthz has not decided
		lists.Stage,              // a caller sees only what it may use
		tools.Resolve,            // find the tool's definition
		tools.Learn,              // remember the lists that pass
	)
}
