package call

import (
	"crypto/rand"

	"github.com/mark3labs/mcp-go/mcp"

	"toolgate/internal/audit"
	"toolgate/internal/rawjson"
	"toolgate/internal/wire"
)

// Discard is a sink for a call whose events nobody wants.
func Discard(Event) error { return nil }

// NewID returns a request id unlike any that a client has in flight.
func NewID() rawjson.Value { return rawjson.Quote("toolgate-" + rand.Text()) }

// Derive returns a call of toolgate's own making, for the same caller and
// session and in the same era. It is not decided, and it shares the record of c,
// so the two must not run at once.
func (c *Call) Derive(method string, params rawjson.Value) (*Call, error) {
	if c.Request.Modern {
		meta := params.Get("_meta").With(mcp.MetaKeyProtocolVersion, rawjson.Quote(c.Request.Version))
		for _, key := range [...]string{mcp.MetaKeyClientCapabilities, mcp.MetaKeyClientInfo, mcp.MetaKeyLogLevel} {
			meta = meta.With(key, c.Request.Meta.Get(key))
		}
		params = params.With("_meta", meta)
	}
	request, err := c.Request.WithMessage(wire.NewRequest(NewID(), method, params))
	if err != nil {
		return nil, err
	}
	return &Call{
		Request: request, Caller: c.Caller, State: c.State, Server: c.Server, Session: c.Session, Record: c.Record, Trace: c.Trace, Memory: c.Memory,
		Origin: Origin{Method: method, Name: request.Name}, Emit: Discard, Made: true,
	}, nil
}

// Fork gives a call a record of its own, for work that may outlive the request.
// Join adds what it did to the request's record.
func (c *Call) Fork() *Call {
	fork := *c
	fork.Record = &audit.Record{Span: c.Record.Span, Token: c.Record.Token}
	return &fork
}

// Join takes over the exchanges of a fork that has finished.
func (c *Call) Join(fork *Call) {
	c.Record.Exchanges = append(c.Record.Exchanges, fork.Record.Exchanges...)
	c.Record.BytesIn += fork.Record.BytesIn
}
