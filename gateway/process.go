package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"toolgate/extauthz"
	"toolgate/internal/config"
	"toolgate/internal/identity"
	"toolgate/internal/live"
	"toolgate/internal/policy"
	"toolgate/internal/seal"
	"toolgate/internal/secret"
	"toolgate/internal/store"
	"toolgate/internal/telemetry"
	"toolgate/mcpfilter"
)

// role says which services a process runs, and so which secrets it may read.
type role struct {
	check, filter bool
	// private is set for a filter that no other process sends grants to.
	private bool
}

// process is the services of one process, and what they share.
type process struct {
	Options
	role      role
	current   live.Current
	vault     secret.Vault
	reporter  telemetry.Reporter
	stopAdmin func()
	check     *extauthz.Service
	filter    *mcpfilter.Filter
}

// start returns a process that is ready for requests. It must be closed.
func start(ctx context.Context, o Options, r role) (*process, error) {
	p, err := newProcess(ctx, o, r)
	if err != nil {
		return nil, err
	}
	if err = p.openAudit(ctx); err == nil && p.adminAddress() != "" {
		p.stopAdmin, err = serveAdmin(ctx, p.adminAddress(), p.reporter.Metrics)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// newProcess reads all that the services need, and opens no file or port.
func newProcess(ctx context.Context, o Options, r role) (*process, error) {
	p := &process{Options: o, role: r, reporter: telemetry.Reporter{Metrics: telemetry.NewMetrics()}}
	state, err := p.compile(ctx, o.Config)
	if err != nil {
		return nil, err
	}
	p.current.Store(state)
	if r.check {
		p.check = &extauthz.Service{Current: &p.current, Log: o.Log, Reporter: &p.reporter}
	}
	if r.filter {
		if p.filter, err = mcpfilter.New(mcpfilter.Options{Current: &p.current, Log: o.Log, Vault: &p.vault,
			Store: store.NewMemory(o.Config.Limits.CacheBytes), Reporter: &p.reporter, Version: o.Version}); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *process) compile(ctx context.Context, cfg *config.Config) (state *live.State, err error) {
	state = &live.State{Config: cfg}
	if state.Policy, err = policy.Load(ctx, cfg); err != nil {
		return nil, err
	}
	for _, warning := range state.Policy.Warnings() {
		p.Log.Warn(warning)
	}
	if state.Ring, err = p.ring(cfg); err != nil {
		return nil, fmt.Errorf("key: %w", err)
	}
	if p.role.check {
		for _, token := range cfg.Auth.Tokens {
			if token.Secret != nil {
				p.vault.Watch(token.Secret)
			}
		}
		if state.Verifier, err = identity.NewVerifier(cfg.Auth); err != nil {
			return nil, err
		}
	}
	return state, nil
}

func (p *process) ring(cfg *config.Config) (*seal.Ring, error) {
	if len(cfg.Keys) == 0 {
		if p.role.check != p.role.filter && !p.role.private {
			return nil, errors.New("a service that runs alone needs the key that it shares with the other: set `key: {env: TOOLGATE_KEY}`")
		}
		return seal.NewRing(rand.Text() + rand.Text())
	}
	p.vault.Watch(cfg.Keys...)
	var keys []string
	for _, source := range cfg.Keys {
		value, err := source.Get()
		if err != nil {
			return nil, err
		}
		keys = append(keys, strings.TrimSpace(value.Reveal()))
	}
	return seal.NewRing(keys...)
}

func (p *process) close() {
	if p.filter != nil {
		p.filter.Close()
	}
	if p.reporter.Auditor != nil {
		p.closeAudit()
	}
	if p.stopAdmin != nil {
		p.stopAdmin()
	}
}

func (p *process) ready(service, url string) {
	p.Log.Info("ready", "service", service, "address", url, "servers", strings.Join(p.Config.ServerNames(), ","), "policy", p.current.Load().Policy.Revision())
	if p.Ready != nil {
		p.Ready(url)
	}
}

// url is where clients reach a gateway that listens on address.
func (p *process) url(address string) string {
	if p.Config.TLS != nil {
		return "https://" + address
	}
	return "http://" + address
}
