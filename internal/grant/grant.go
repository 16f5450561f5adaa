// Package grant owns what extauthz tells the filter: who the caller is and
// that this very request was allowed.
package grant

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"toolgate/internal/access"
	"toolgate/internal/identity"
	"toolgate/internal/seal"
)

const (
	// Header carries a grant from extauthz to the filter.
	Header = "X-Toolgate-Grant"
	// MaxBytes keeps a grant and the token beside it well under Envoy's 60 KB
	// for all headers.
	MaxBytes = 28 << 10
	// Lifetime covers the hop to the filter and some skew between clocks.
	Lifetime = 30 * time.Second
)

// Grant is a yes from extauthz.
type Grant struct {
	Caller   *identity.Caller `json:"caller"`
	Mode     access.Mode      `json:"mode"`
	Required access.Mode      `json:"required"`
	// Policy is the revision that decided.
	Policy    string `json:"policy"`
	RequestID string `json:"id"`
	// Parent is the traceparent of extauthz's span, if no span of Envoy's
	// joins the two services.
	Parent string `json:"parent,omitempty"`
	// Start is when the request arrived, if that was in this process.
	Start time.Time `json:"-"`
	// Expires is in Unix seconds, and is set by Sign.
	Expires int64 `json:"exp"`
}

// Request is what a grant is good for.
type Request struct {
	Method, Path string
	Body         []byte
}

func (r Request) binding() seal.Binding {
	digest := sha256.Sum256(r.Body)
	return seal.Binding{"grant", r.Method, r.Path, string(digest[:])}
}

// Sign returns the header's value.
func (g Grant) Sign(ring *seal.Ring, r Request) (string, error) {
	g.Expires = time.Now().Add(Lifetime).Unix()
	payload, err := json.Marshal(&g)
	if err != nil {
		return "", err
	}
	text := base64.RawURLEncoding.EncodeToString(payload) + "." + base64.RawURLEncoding.EncodeToString(ring.Sign(r.binding(), payload))
	if len(text) > MaxBytes {
		return "", fmt.Errorf("the caller's identity takes %d bytes, over the limit of %d: have the issuer send fewer groups or claims", len(text), MaxBytes)
	}
	return text, nil
}

// Verify returns the grant in a header's value, if it is good for this request.
func Verify(ring *seal.Ring, text string, r Request) (*Grant, error) {
	encoded, signed, _ := strings.Cut(text, ".")
	payload, errPayload := base64.RawURLEncoding.DecodeString(encoded)
	signature, errSignature := base64.RawURLEncoding.Strict().DecodeString(signed)
	if errPayload != nil || errSignature != nil || !ring.Verify(r.binding(), payload, signature) {
		return nil, errors.New("no valid grant: requests must pass extauthz whole, and both services need the same key")
	}
	g := new(Grant)
	if err := json.Unmarshal(payload, g); err != nil {
		return nil, fmt.Errorf("no valid grant: %w", err)
	}
	if time.Now().Unix() > g.Expires {
		return nil, errors.New("no valid grant: it has expired; check the services' clocks")
	}
	return g, nil
}
