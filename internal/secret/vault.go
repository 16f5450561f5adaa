package secret

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxDeclarations bounds the distinct variables, files and literals whose
	// values a vault keeps.
	maxDeclarations = 4096
	// maxTokens bounds the short-lived values in a vault.
	maxTokens = 1024
)

// Vault knows the secrets that one service holds. The zero Vault is ready,
// and is safe for concurrent use.
//
// Sources report to the vault and it does not point back at them, so those of
// a replaced config stay covered while in use and are then collected.
type Vault struct {
	mu       sync.Mutex
	declared []declaration            // least recently reported first
	tokens   []token                  // soonest to expire first
	current  atomic.Pointer[snapshot] // nil after a change
}

// declaration holds the last values of all sources that read the same place.
type declaration struct {
	place place
	held  []Value
}

type token struct {
	value Value
	until time.Time
}

type snapshot struct {
	scrubber *Scrubber
	expires  time.Time // zero without tokens
}

// Watch makes the vault follow the sources. It reads none of them.
func (v *Vault) Watch(sources ...*Source) {
	for _, s := range sources {
		if s != nil && s.IsSecret() {
			s.reportTo(v)
		}
	}
}

func (v *Vault) record(from place, bare Value) {
	v.mu.Lock()
	defer v.mu.Unlock()
	var held []Value
	if i := slices.IndexFunc(v.declared, func(d declaration) bool { return d.place.equal(from) }); i >= 0 {
		held = v.declared[i].held
		v.declared = slices.Delete(v.declared, i, i+1)
	} else if len(v.declared) == maxDeclarations {
		v.declared = slices.Delete(v.declared, 0, 1)
	}
	v.declared = append(v.declared, declaration{from, remember(held, bare)})
	if !slices.ContainsFunc(held, bare.equal) {
		v.current.Store(nil)
	}
}

// Add keeps a short-lived value until the given time. A full vault forgets
// the value that expires first.
func (v *Vault) Add(value string, until time.Time) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if i := slices.IndexFunc(v.tokens, func(t token) bool { return t.value.Reveal() == value }); i >= 0 {
		if !until.After(v.tokens[i].until) {
			return
		}
		v.tokens = slices.Delete(v.tokens, i, i+1)
	} else if len(v.tokens) == maxTokens {
		v.tokens = slices.Delete(v.tokens, 0, 1)
	}
	v.tokens = append(v.tokens, token{NewValue(value), until})
	slices.SortFunc(v.tokens, func(a, b token) int { return a.until.Compare(b.until) })
	v.current.Store(nil)
}

// Scrubber returns a scrubber for the added values and for the last few values
// that watched sources have returned. Ask for it after a server has answered,
// not before the request's secrets are read.
func (v *Vault) Scrubber() *Scrubber {
	if snap := v.current.Load(); snap.valid() {
		return snap.scrubber
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	snap := v.current.Load()
	if !snap.valid() {
		snap = v.build()
		v.current.Store(snap)
	}
	return snap.scrubber
}

func (s *snapshot) valid() bool {
	return s != nil && (s.expires.IsZero() || time.Now().Before(s.expires))
}

func (v *Vault) build() *snapshot {
	snap := &snapshot{}
	var secrets []string
	for _, d := range v.declared {
		secrets = append(secrets, reveal(d.held)...)
	}
	now := time.Now()
	v.tokens = slices.DeleteFunc(v.tokens, func(t token) bool { return !now.Before(t.until) })
	for _, t := range v.tokens {
		secrets = append(secrets, t.value.Reveal())
	}
	if len(v.tokens) > 0 {
		snap.expires = v.tokens[0].until
	}
	snap.scrubber = NewScrubber(secrets)
	return snap
}
