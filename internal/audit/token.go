package audit

import (
	"bytes"
	"encoding/base64"
	"strings"
	"sync"

	"toolgate/internal/secret"
)

const (
	// maxScrubbers bounds the tokens whose scrubbers, some 100 KB each, are kept.
	maxScrubbers = 64
	// A token's head is one to three groups of base64.
	groupBytes   = 3
	maxHeadBytes = 3 * groupBytes
	// unicodeEscape can spell any ASCII character in JSON.
	unicodeEscape = `\u00`
)

// token is what a caller presented. Its scrubber is costly, so it is built only
// for a text that shows the token's start in one of its spellings.
type token struct {
	value string
	// head is a start of the value that URLs and JSON write as it is, and
	// encoded is its base64. Both are empty, and so found anywhere, if the
	// value has no such start.
	head      string
	encoded   [maxHeadBytes / groupBytes * 4]byte
	scrubbers *tokenScrubbers
}

func newToken(presented secret.Value, scrubbers *tokenScrubbers) token {
	t := token{value: presented.Reveal(), scrubbers: scrubbers}
	// After a space comes a credential, which may appear without its scheme.
	if strings.Contains(t.value, " ") {
		return t
	}
	n := 0
	for n < min(len(t.value), maxHeadBytes) && unreserved(t.value[n]) {
		n++
	}
	t.head = t.value[:n-n%groupBytes]
	base64.StdEncoding.Encode(t.encoded[:], []byte(t.head))
	return t
}

// unreserved characters also come out alike in both alphabets of base64.
func unreserved(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_' || c == '.'
}

func (t *token) encodedHead() []byte { return t.encoded[:len(t.head)/groupBytes*4] }

// scrubberFor returns nil if the token cannot be in the text.
func (t *token) scrubberFor(text string) *secret.Scrubber {
	if t.value != "" && (strings.Contains(text, t.head) || strings.Contains(text, string(t.encodedHead())) || strings.Contains(text, unicodeEscape)) {
		return t.scrubbers.get(t.value)
	}
	return nil
}

// scrubberForURI allows for percent-encoding, which can spell any character.
func (t *token) scrubberForURI(uri string) *secret.Scrubber {
	if t.value != "" && strings.Contains(uri, "%") {
		return t.scrubbers.get(t.value)
	}
	return t.scrubberFor(uri)
}

// scrubberForJSON is scrubberFor without a copy of what may be megabytes.
func (t *token) scrubberForJSON(raw []byte) *secret.Scrubber {
	if t.value != "" && (bytes.Contains(raw, []byte(t.head)) || bytes.Contains(raw, t.encodedHead()) || bytes.Contains(raw, []byte(unicodeEscape))) {
		return t.scrubbers.get(t.value)
	}
	return nil
}

// tokenScrubbers remembers the scrubbers of recent tokens.
type tokenScrubbers struct {
	mu      sync.Mutex
	byToken map[string]*secret.Scrubber
}

func (s *tokenScrubbers) get(value string) *secret.Scrubber {
	s.mu.Lock()
	scrubber := s.byToken[value]
	s.mu.Unlock()
	if scrubber != nil {
		return scrubber
	}
	scrubber = secret.NewScrubber([]string{value})
	if len(value) > textBytes {
		return scrubber // a scrubber grows with its token
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byToken == nil || len(s.byToken) == maxScrubbers {
		s.byToken = map[string]*secret.Scrubber{}
	}
	s.byToken[value] = scrubber
	return scrubber
}
