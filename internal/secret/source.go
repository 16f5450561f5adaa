package secret

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxBytes is the size of the largest secret.
	MaxBytes = 64 << 10
	// recheck is how long the outcome of a read is trusted.
	recheck = time.Second
	// grace is how long a file's last good value outlives the file. It covers
	// a rewrite, yet removing the file still revokes the secret.
	grace = 30 * time.Second
	// keepValues is how many of a source's values stay known to scrubbers,
	// since a call begun before a rotation may still echo the old one.
	keepValues = 4
)

type origin int

const (
	fromText origin = iota
	fromLiteral
	fromEnv
	fromFile
)

// Source declares where a secret comes from, and reads it on first use. It is
// safe for concurrent use.
type Source struct {
	origin origin
	name   string // the variable or the path
	given  Value  // for Literal and Text
	prefix string

	mu      sync.Mutex // held while reading
	current atomic.Pointer[reading]
}

// reading is what a source knew at one time. It never changes.
type reading struct {
	value    Value
	err      error
	held     *[]Value // newest first; replaced only when a value is added
	checked  time.Time
	lastGood time.Time
}

// Env declares a secret in an environment variable.
func Env(name, prefix string) *Source { return &Source{origin: fromEnv, name: name, prefix: prefix} }

// File declares a secret in a file, which may change.
func File(path, prefix string) *Source { return &Source{origin: fromFile, name: path, prefix: prefix} }

// Literal declares a secret that is already in memory.
func Literal(value, prefix string) *Source {
	return &Source{origin: fromLiteral, given: NewValue(value), prefix: prefix}
}

// Text declares plain text that is no secret, and so is never scrubbed.
func Text(s string) *Source { return &Source{origin: fromText, given: NewValue(s)} }

// IsSecret is false only for Text.
func (s *Source) IsSecret() bool { return s.origin != fromText }

// String describes the declaration, never the value.
func (s *Source) String() string {
	switch s.origin {
	case fromEnv:
		return "env " + s.name
	case fromFile:
		return "file " + s.name
	case fromLiteral:
		return "literal"
	default:
		return "text"
	}
}

// Equal reports whether two sources are declared alike. It reads neither.
func (s *Source) Equal(other *Source) bool {
	if s == nil || other == nil {
		return s == other
	}
	return s.origin == other.origin && s.name == other.name && s.prefix == other.prefix &&
		s.given.Reveal() == other.given.Reveal()
}

// Get returns the prefix followed by the secret. It looks at a file at most
// once a second.
func (s *Source) Get() (Value, error) {
	if s.origin == fromText {
		return s.given, nil
	}
	r := s.current.Load()
	if !s.fresh(r) {
		r = s.refresh()
	}
	return r.value, r.err
}

// Held returns the last few secrets that Get has returned, newest first and
// without the prefix.
func (s *Source) Held() []string { return reveal(s.held()) }

func (s *Source) held() *[]Value {
	if r := s.current.Load(); r != nil {
		return r.held
	}
	return nil
}

func reveal(values *[]Value) []string {
	if values == nil {
		return nil
	}
	out := make([]string, len(*values))
	for i, v := range *values {
		out[i] = v.Reveal()
	}
	return out
}

func (s *Source) fresh(r *reading) bool {
	return r != nil && (s.origin != fromFile && r.err == nil || time.Since(r.checked) < recheck)
}

func (s *Source) refresh() *reading {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := s.current.Load()
	if s.fresh(last) {
		return last
	}
	var next reading
	if last != nil {
		next = *last
	}
	next.checked = time.Now()
	bare, err := s.read()
	switch {
	case err == nil:
		next.value, next.err, next.lastGood = NewValue(s.prefix+bare), nil, next.checked
		next.held = remember(next.held, bare)
	case next.checked.Sub(next.lastGood) > grace:
		next.value, next.err = Value{}, fmt.Errorf("secret from %s: %w", s, err)
	}
	s.current.Store(&next)
	return &next
}

func remember(held *[]Value, bare string) *[]Value {
	if held == nil {
		return &[]Value{NewValue(bare)}
	}
	if (*held)[0].Reveal() == bare {
		return held
	}
	older := slices.DeleteFunc(slices.Clone(*held), func(v Value) bool { return v.Reveal() == bare })
	next := append([]Value{NewValue(bare)}, older[:min(len(older), keepValues-1)]...)
	return &next
}

func (s *Source) read() (text string, err error) {
	switch s.origin {
	case fromEnv:
		var set bool
		if text, set = os.LookupEnv(s.name); !set {
			return "", errors.New("the variable is not set")
		}
		text = dropNewline(text)
	case fromFile:
		if text, err = readFile(s.name); err != nil {
			return "", err
		}
		text = dropNewline(text)
	default:
		text = s.given.Reveal()
	}
	if strings.TrimSpace(text) == "" {
		return "", errors.New("it is empty")
	}
	if len(text) > MaxBytes {
		return "", fmt.Errorf("it is larger than %d KiB", MaxBytes>>10)
	}
	return text, nil
}

func dropNewline(text string) string {
	if line, ok := strings.CutSuffix(text, "\n"); ok {
		return strings.TrimSuffix(line, "\r")
	}
	return text
}

// readFile opens the path anew each time and compares no timestamps, so it
// sees a swapped symlink and a rewrite within one clock tick alike.
func readFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text := transform.NewReader(f, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(text, MaxBytes+int64(len("\r\n"))+1))
	return string(data), err
}
