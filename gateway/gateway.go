// Package gateway runs toolgate's services: each alone, both behind Envoy, or
// both with no Envoy. Every entry point blocks until its context ends, lets the
// calls in flight finish, and returns.
package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"toolgate/extauthz"
	"toolgate/internal/config"
	"toolgate/internal/identity"
	"toolgate/internal/live"
	"toolgate/internal/policy"
	"toolgate/internal/seal"
	"toolgate/internal/secret"
	"toolgate/mcpfilter"
)

// Options is what every way of running needs.
type Options struct {
	Config         *config.Config
	Log            *slog.Logger
	Stdout, Stderr io.Writer
	Version        string
	// Ready, if set, is called once calls can be served.
	Ready func(url string)
}

// role says which services a process runs, and so which secrets it may read.
type role struct{ check, filter bool }

// process is the services of one process, and what they share.
type process struct {
	Options
	role    role
	current live.Current
	vault   secret.Vault
	check   *extauthz.Service
	filter  *mcpfilter.Filter
}

func newProcess(ctx context.Context, o Options, r role) (*process, error) {
	p := &process{Options: o, role: r}
	state, err := p.compile(ctx, o.Config)
	if err != nil {
		return nil, err
	}
	p.current.Store(state)
	if r.check {
		p.check = &extauthz.Service{Current: &p.current, Log: o.Log}
	}
	if r.filter {
		if p.filter, err = mcpfilter.New(mcpfilter.Options{Current: &p.current, Log: o.Log, Vault: &p.vault, Version: o.Version}); err != nil {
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
		if state.Verifier, err = identity.NewVerifier(cfg.Auth); err != nil {
			return nil, err
		}
	}
	return state, nil
}

func (p *process) ring(cfg *config.Config) (*seal.Ring, error) {
	if len(cfg.Keys) == 0 {
		if p.role.check != p.role.filter {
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

// Serve runs the check and the filter in one HTTP server, with no Envoy.
func Serve(ctx context.Context, o Options) error {
	p, err := newProcess(ctx, o, role{check: true, filter: true})
	if err != nil {
		return err
	}
	defer p.close()
	listener, err := listenPublic(ctx, o.Config)
	if err != nil {
		return err
	}
	server := p.serveHTTP(listener, p.check.Guard(p.filter))
	p.ready("serve", p.url(listener.Addr().String()))
	return run(ctx, server)
}

// Extauthz runs the check alone, for an Envoy that someone else runs.
func Extauthz(ctx context.Context, o Options, address string) error {
	p, err := newProcess(ctx, o, role{check: true})
	if err != nil {
		return err
	}
	defer p.close()
	listener, err := listen(ctx, address)
	if err != nil {
		return err
	}
	server := p.serveGRPC(listener)
	p.ready("extauthz", listener.Addr().String())
	return run(ctx, server)
}

// Filter runs the filter alone, for an Envoy that someone else runs.
func Filter(ctx context.Context, o Options, address string) error {
	p, err := newProcess(ctx, o, role{filter: true})
	if err != nil {
		return err
	}
	defer p.close()
	listener, err := listen(ctx, address)
	if err != nil {
		return err
	}
	server := p.serveHTTP(listener, p.filter)
	p.ready("mcpfilter", listener.Addr().String())
	return run(ctx, server)
}
