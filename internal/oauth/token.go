package oauth

import (
	"time"

	"golang.org/x/oauth2"

	"toolgate/internal/secret"
)

const (
	// usualLifetime is that of a token that comes with no expires_in.
	usualLifetime   = 5 * time.Minute
	longestLifetime = 24 * time.Hour
	// longestMargin is the most that a token's use ends early by, so that it
	// does not expire on its way to the server.
	longestMargin = 5 * time.Second
	// keptValues counts a token and those before it that are scrubbed with it.
	keptValues = 3
	// scrubberIdle is how long an unused scrubber is kept.
	scrubberIdle = 5 * time.Minute
)

// Token is an access token for a server. It never changes.
type Token struct {
	// values holds the token and then those that it replaced, which a server
	// may remember and repeat.
	values           []secret.Value
	refresh, expires time.Time
}

// newToken keeps an issued token until limit at most, unless that is zero.
func newToken(issued *oauth2.Token, previous *Token, limit time.Time) *Token {
	now, lifetime := time.Now(), usualLifetime
	if !issued.Expiry.IsZero() {
		lifetime = min(issued.Expiry.Sub(now), longestLifetime)
	}
	t := &Token{
		values:  []secret.Value{secret.NewValue(issued.AccessToken)},
		refresh: now.Add(lifetime / 4 * 3),
		expires: now.Add(lifetime - min(lifetime/10, longestMargin)),
	}
	if !limit.IsZero() && limit.Before(t.expires) {
		t.expires = limit
	}
	if previous != nil {
		t.values = append(t.values, previous.values[:min(len(previous.values), keptValues-1)]...)
	}
	return t
}

// Value returns the token itself.
func (t *Token) Value() secret.Value { return t.values[0] }

func (t *Token) size() (bytes int) {
	if t != nil {
		for _, value := range t.values {
			bytes += len(value.Reveal())
		}
	}
	return bytes
}

// Scrubber returns what removes a token from a server's answers, or nil if the
// vault does that. A scrubber is hundreds of times the size of its token, so
// only those in use are kept.
func (s *Source) Scrubber(t *Token) *secret.Scrubber {
	if !s.config.PerUser() {
		return nil
	}
	if scrubber, found := s.scrubbers.Get(t); found {
		return scrubber
	}
	var texts []string
	for _, value := range t.values {
		texts = append(texts, value.Reveal())
	}
	const fixedBytes, bytesPerByte = 96 << 10, 256
	scrubber := secret.NewScrubber(texts)
	s.scrubbers.Set(t, scrubber, fixedBytes+bytesPerByte*t.size(), scrubberIdle)
	return scrubber
}
