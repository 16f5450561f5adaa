package secret

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxDeclarations bounds the distinct declarations that a vault watches.
	maxDeclarations = 4096
	// maxCopies bounds the sources watched for one declaration. Each config
	// reload makes a new one.
	maxCopies = 8
	// maxTokens bounds the short-lived values in a vault.
	maxTokens = 1024
)

// Vault knows the secrets that one service holds. The zero Vault is ready,
// and is safe for concurrent use.
type Vault struct {
	mu      sync.Mutex
	watched []*declaration // least recently watched first
	tokens  []token
	current atomic.Pointer[snapshot] // nil after a change
}

// declaration holds equal sources, oldest first, and the last values of those
// that it has let go.
type declaration struct {
	copies  []*Source
	retired *[]Value
}

type token struct {
	value Value
	until time.Time
}

// snapshot is a scrubber with what it was built from.
type snapshot struct {
	scrubber *Scrubber
	sources  []*Source
	held     []*[]Value
	expires  time.Time // zero without tokens
}

// Watch makes the vault follow the sources. It reads none of them.
func (v *Vault) Watch(sources ...*Source) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, s := range sources {
		if s == nil || !s.IsSecret() {
			continue
		}
		d := &declaration{}
		if i := slices.IndexFunc(v.watched, func(d *declaration) bool { return d.copies[0].Equal(s) }); i >= 0 {
			d = v.watched[i]
			v.watched = slices.Delete(v.watched, i, i+1)
		}
		v.watched = append(v.watched, d)
		if !slices.Contains(d.copies, s) {
			d.add(s)
			v.current.Store(nil)
		}
	}
	v.watched = slices.Delete(v.watched, 0, max(0, len(v.watched)-maxDeclarations))
}

func (d *declaration) add(s *Source) {
	d.copies = append(d.copies, s)
	if len(d.copies) <= maxCopies {
		return
	}
	for _, bare := range slices.Backward(d.copies[0].Held()) {
		d.retired = remember(d.retired, bare)
	}
	d.copies = slices.Delete(d.copies, 0, 1)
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
	}
	if len(v.tokens) == maxTokens {
		v.tokens = slices.Delete(v.tokens, 0, 1)
	}
	v.tokens = append(v.tokens, token{NewValue(value), until})
	slices.SortFunc(v.tokens, func(a, b token) int { return a.until.Compare(b.until) })
	v.current.Store(nil)
}

// Scrubber returns a scrubber for the added values and for the values that
// watched sources have returned so far. Ask for it after a server has
// answered, not before the request's secrets are read.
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
	if s == nil {
		return false
	}
	for i, source := range s.sources {
		if source.held() != s.held[i] {
			return false
		}
	}
	return s.expires.IsZero() || time.Now().Before(s.expires)
}

func (v *Vault) build() *snapshot {
	snap := &snapshot{}
	var secrets []string
	for _, d := range v.watched {
		secrets = append(secrets, reveal(d.retired)...)
		for _, s := range d.copies {
			held := s.held()
			snap.sources, snap.held = append(snap.sources, s), append(snap.held, held)
			secrets = append(secrets, reveal(held)...)
		}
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
