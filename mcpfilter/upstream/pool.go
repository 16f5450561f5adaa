// Package upstream is the end of the chain: it carries a call to its server,
// with the server's own credentials, and reads the answer.
package upstream

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"toolgate/internal/audit"
	"toolgate/internal/config"
	"toolgate/internal/oauth"
	"toolgate/internal/rawjson"
	"toolgate/internal/secret"
	"toolgate/internal/wire"
	"toolgate/mcpfilter/call"
)

// courtesyTimeout bounds a message that toolgate sends with nobody waiting.
const courtesyTimeout = 5 * time.Second

// Pool holds the connections to all servers.
type Pool struct {
	log       *slog.Logger
	vault     *secret.Vault
	version   string
	endpoints atomic.Pointer[map[string]*endpoint]
}

// NewPool returns a pool that puts the secrets it reads into the vault.
func NewPool(log *slog.Logger, vault *secret.Vault, version string) *Pool {
	p := &Pool{log: log, vault: vault, version: version}
	p.endpoints.Store(&map[string]*endpoint{})
	return p
}

// Configure prepares for the config's servers, and reads their secrets once, so
// that a missing one stops the start and not a call.
func (p *Pool) Configure(cfg *config.Config) error {
	old, next := *p.endpoints.Load(), map[string]*endpoint{}
	for _, name := range cfg.ServerNames() {
		server := cfg.Servers[name]
		p.vault.Watch(server.Secrets()...)
		e, err := newEndpoint(server, "toolgate/"+p.version)
		if err == nil && server.OAuth != nil {
			e.tokens, err = oauth.New(server.OAuth, p.vault, p.log.With("server", name))
		}
		if err != nil {
			return fmt.Errorf("servers.%s: %w", name, err)
		}
		if kept := old[name]; kept != nil && kept.sameAs(e) {
			next[name] = kept
			continue
		}
		if server.TLS.InsecureSkipVerify {
			p.log.Warn("TLS VERIFICATION IS OFF (insecureSkipVerify): anyone on the path can pose as this server and take its key", "server", name)
		}
		next[name] = e
	}
	p.endpoints.Store(&next)
	for name, e := range old {
		if next[name] != e {
			e.closeIdle()
		}
	}
	return nil
}

// Close closes the idle connections.
func (p *Pool) Close() {
	for _, e := range *p.endpoints.Load() {
		e.closeIdle()
	}
}

// Call is the chain's final handler.
func (p *Pool) Call(ctx context.Context, c *call.Call) (call.Result, error) {
	return traced(ctx, c, p.call)
}

func (p *Pool) call(ctx context.Context, c *call.Call) (call.Result, error) {
	link := &httpLink{endpoint: (*p.endpoints.Load())[c.Server.Name]}
	if link.endpoint == nil {
		return call.Result{}, wire.UnknownServer()
	}
	if c.Session != nil && c.Request.Method != wire.Initialize {
		link.session = c.Session.Upstream
	}
	if !c.Request.Standing() || c.Late {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.Server.Timeout)
		defer cancel()
	}
	result, err := link.exchange(ctx, c)
	switch {
	case errors.Is(err, errSessionLost):
		lost := wire.UnknownSession()
		lost.Relayed = true
		return result, lost
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		abandon(ctx, link, c)
		return result, timedOut(c)
	case err == nil && c.Request.Method == wire.Initialize && link.session != "" && result.Value() != nil:
		result.Session = &call.Session{ID: rand.Text(), Upstream: link.session}
	}
	return result, err
}

// abandon tells a legacy server, for which a closed connection is no
// cancellation, that nobody waits any more.
func abandon(ctx context.Context, link *httpLink, c *call.Call) {
	if c.Request.Modern || !c.Request.Awaits() || c.Request.Method == wire.Initialize || link.session == "" {
		return
	}
	go tell(ctx, link, c, wire.NewRequest(nil, wire.Cancelled, rawjson.Of("requestId", c.Request.ID).With("reason", rawjson.Quote("timed out"))))
}

// tell sends a message of toolgate's own that gets no answer. If it is lost the
// server only waits longer, so its failure is dropped.
func tell(ctx context.Context, link *httpLink, c *call.Call, m *wire.Message) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), courtesyTimeout)
	defer cancel()
	if request, err := c.Request.WithMessage(m); err == nil {
		_, _ = link.exchange(ctx, &call.Call{
			Request: request, Caller: c.Caller, State: c.State, Server: c.Server, Emit: call.Discard,
			Record: &audit.Record{Token: c.Record.Token},
		})
	}
}
