package mcpfilter

import (
	"toolgate/mcpfilter/authorize"
	"toolgate/mcpfilter/cache"
	"toolgate/mcpfilter/call"
	"toolgate/mcpfilter/catalog"
	"toolgate/mcpfilter/handles"
	"toolgate/mcpfilter/lean"
	"toolgate/mcpfilter/lists"
	"toolgate/mcpfilter/pinned"
	"toolgate/mcpfilter/ratelimit"
	"toolgate/mcpfilter/record"
	"toolgate/mcpfilter/validate"
)

// newChain is the whole life of a call. A call goes down this list, and its
// events and its result come back up.
func (f *Filter) newChain() call.Handler {
	metrics := f.reporter.Metrics
	f.catalog = catalog.New(f.log, f.server)
	return call.Chain(f.server, // scrub the secrets from what the server sends
		record.Stage(f.reporter),          // one audit record, whatever happens below
		handles.New().Stage,               // task ids and requestState belong to one caller
		authorize.Stage,                   // whatever extauthz has not decided
		ratelimit.Stage(f.store),          // so many calls for each caller and tool
		lists.Stage,                       // a caller sees only what it may use
		f.catalog.Resolve,                 // the tool's definition, or no such tool
		pinned.Calls,                      // nor one whose definition nobody has reviewed
		lean.New(metrics).Stage,           // smaller results, and the parameters to get more
		pinned.Lists,                      // which is not listed either
		validate.New(f.log).Stage,         // the arguments fit the schema
		cache.New(f.store, metrics).Stage, // repeated reads
		f.catalog.Learn,                   // remember the lists that pass
	)
}
