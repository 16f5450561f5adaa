package secret

import (
	"bytes"
	"slices"
)

// MinScrubBytes is the length of the shortest secret that is scrubbed. Shorter
// ones occur in ordinary text, which replacing them would ruin.
const MinScrubBytes = 4

// Scrubber replaces known secrets with Redacted. It never changes, and a nil
// Scrubber knows no secrets.
type Scrubber struct {
	// A function, so that printing a Scrubber shows nothing of what it knows.
	find func(raw []byte, isJSON bool) []span
}

// NewScrubber builds a scrubber for the secrets and their common encodings.
func NewScrubber(secrets []string) *Scrubber {
	var needles []string
	for _, secret := range slices.Compact(slices.Sorted(slices.Values(secrets))) {
		for _, part := range parts(secret) {
			if len(part) >= MinScrubBytes {
				needles = append(needles, spellings(part)...)
			}
		}
	}
	if len(needles) == 0 {
		return &Scrubber{}
	}
	slices.Sort(needles)
	return &Scrubber{newIndex(slices.Compact(needles)).find}
}

// Text scrubs plain text, and any JSON quoted in it.
func (s *Scrubber) Text(text string) string {
	if s == nil || s.find == nil {
		return text
	}
	raw := []byte(text)
	found := s.find(raw, false)
	if len(found) == 0 {
		return text
	}
	var out []byte
	copied := 0
	for _, match := range found {
		out = append(append(out, raw[copied:match.start]...), Redacted...)
		copied = match.end
	}
	return string(append(out, raw[copied:]...))
}

// JSON scrubs valid JSON and keeps it valid: a number that holds a secret
// becomes a string. It never writes to raw, and returns raw itself when it
// holds no secret.
func (s *Scrubber) JSON(raw []byte) []byte {
	if s == nil || s.find == nil {
		return raw
	}
	var out []byte
	copied, inString := 0, quoteTracker{raw: raw}
	for _, match := range s.find(raw, true) {
		replacement := Redacted
		if !inString.at(match.start) {
			if match.start < copied || len(bytes.TrimLeft(raw[match.start:match.end], numberBytes)) > 0 {
				continue // in a number already replaced, or in true, null or punctuation
			}
			match.start = len(bytes.TrimRight(raw[:match.start], numberBytes))
			match.end = len(raw) - len(bytes.TrimLeft(raw[match.end:], numberBytes))
			replacement = `"` + Redacted + `"`
		}
		if out == nil {
			out = make([]byte, 0, len(raw)+len(replacement))
		}
		out = append(append(out, raw[copied:match.start]...), replacement...)
		copied = match.end
	}
	if out == nil {
		return raw
	}
	return append(out, raw[copied:]...)
}

const numberBytes = "0123456789+-.eE"

// quoteTracker tells whether offsets, asked in rising order, are inside a string.
type quoteTracker struct {
	raw    []byte
	offset int
	inside bool
}

func (q *quoteTracker) at(offset int) bool {
	for ; q.offset < offset; q.offset++ {
		switch q.raw[q.offset] {
		case '\\':
			q.offset++
		case '"':
			q.inside = !q.inside
		}
	}
	return q.inside
}
