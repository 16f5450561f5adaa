// Package secret owns secrets: where they come from, a type that keeps them
// out of logs, and their removal from whatever a server sends back.
package secret

import (
	"fmt"
	"io"
	"log/slog"
)

// Redacted stands in for a secret wherever one would have been shown.
const Redacted = "[REDACTED]"

// Value is a secret that cannot be printed or marshalled. The zero Value is empty.
type Value struct {
	// A pointer, because fmt reflects over unexported fields without calling
	// their methods, and shows a pointer to a string only as an address.
	text *string
}

// NewValue wraps text.
func NewValue(text string) Value { return Value{&text} }

// Reveal returns the secret itself.
func (v Value) Reveal() string {
	if v.text == nil {
		return ""
	}
	return *v.text
}

// String returns Redacted.
func (Value) String() string { return Redacted }

// Format prints Redacted for every verb.
func (Value) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, Redacted) }

// MarshalText gives Redacted to JSON and YAML encoders.
func (Value) MarshalText() ([]byte, error) { return []byte(Redacted), nil }

// LogValue gives Redacted to slog.
func (Value) LogValue() slog.Value { return slog.StringValue(Redacted) }

func (v Value) equal(other Value) bool { return v.Reveal() == other.Reveal() }

func reveal(values []Value) []string {
	var texts []string
	for _, v := range values {
		texts = append(texts, v.Reveal())
	}
	return texts
}
