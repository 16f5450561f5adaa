package mcpfilter

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"toolgate/internal/grant"
	"toolgate/internal/wire"
	"toolgate/mcpfilter/call"
)

// ServeHTTP serves a request from Envoy. Only a grant lets it in, so neither a
// way round Envoy nor a mesh that showed extauthz half a body gets anywhere.
func (f *Filter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == wire.HealthPath {
		f.health(w)
		return
	}
	g, request, err := f.admit(w, r)
	if err != nil {
		newResponder(w, r, request).fail(err)
		return
	}
	f.ServeGranted(w, r, g, request)
}

func (f *Filter) health(w http.ResponseWriter) {
	if f.open.Err() != nil {
		http.Error(w, "draining", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n") // The prober has left.
}

func (f *Filter) admit(w http.ResponseWriter, r *http.Request) (*grant.Grant, *wire.Request, error) {
	state, signed := f.current.Load(), r.Header.Get(grant.Header)
	var body []byte
	var err error
	if signed != "" {
		if body, err = wire.ReadBody(w, r, state.Config.Limits.RequestBytes); err != nil {
			return nil, new(wire.Request), err
		}
	}
	g, err := grant.Verify(state.Ring, signed, grant.Request{Method: r.Method, Path: r.URL.Path, Body: body})
	if err != nil {
		return nil, new(wire.Request), wire.Refuse(http.StatusForbidden, err.Error())
	}
	if err := wire.RefuseRepeats(r.Header); err != nil {
		return nil, new(wire.Request), err
	}
	request, err := wire.ParseHTTP(r.Method, r.Header, body)
	return g, request, err
}

// ServeGranted serves a request that extauthz has allowed.
func (f *Filter) ServeGranted(w http.ResponseWriter, r *http.Request, g *grant.Grant, request *wire.Request) {
	ctx, out := r.Context(), newResponder(w, r, request)
	defer out.close()
	c, err := f.newCall(r, g, request, out)
	if err != nil {
		out.fail(err)
		return
	}
	standing := request.Standing() && !c.Late
	if standing {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(f.open, cancel)()
	}
	result, err := f.chain(ctx, c)
	switch {
	case err == nil:
		out.finish(result)
	case r.Context().Err() != nil || standing && ctx.Err() != nil && out.streaming:
		// The client has left, or will open its stream again elsewhere.
	default:
		if fault, ok := errors.AsType[*wire.Fault](err); ok && fault.Cause != nil {
			f.log.Warn("a call failed", "server", c.Server.Name, "code", fault.Code, "cause", f.vault.Scrubber().Text(fault.Cause.Error()))
		}
		out.fail(err)
	}
}

func (f *Filter) newCall(r *http.Request, g *grant.Grant, request *wire.Request, out *responder) (*call.Call, error) {
	state := f.current.Load()
	name, _ := wire.Route(r.URL.Path)
	c := &call.Call{
		Request: request, Caller: g.Caller, State: state, Server: state.Config.Servers[name], Header: forwardable(r.Header, request),
		Decided: true, Mode: g.Mode, Required: g.Required,
		Origin: call.Origin{Method: request.Method, Name: request.Name},
		Emit:   out.emit, Interactive: out.acceptsStream && request.Method != wire.Initialize,
	}
	out.call = c
	switch {
	case c.Server == nil:
		return nil, wire.UnknownServer()
	case !out.acceptsStream && (request.Standing() || !out.acceptsJSON && request.Awaits()):
		return nil, wire.Refuse(http.StatusNotAcceptable, "Accept must allow text/event-stream, or for a call application/json")
	}
	if id := r.Header.Get(mcp.HeaderSessionID); id != "" && !request.Modern {
		if err := openSession(c, id); err != nil {
			return nil, err
		}
	}
	if id := r.Header.Get(mcp.HeaderLastEventID); id != "" && request.Method == wire.OpenStream {
		return c, out.resume(id)
	}
	return c, nil
}

// forwardable is the allow-list of headers that go on to a server. Those that
// the protocol needs are built anew, from what was checked.
func forwardable(header http.Header, request *wire.Request) (kept http.Header) {
	for name, values := range header {
		if name == "Accept-Language" || request.Modern && strings.HasPrefix(name, mcp.HeaderParamPrefix) {
			if kept == nil {
				kept = http.Header{}
			}
			kept[name] = values
		}
	}
	return kept
}
