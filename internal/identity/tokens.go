package identity

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"toolgate/internal/config"
)

// StaticIssuer is the issuer of the tokens in the config.
const StaticIssuer = "toolgate"

// Why a token is not accepted.
var (
	ErrNoToken  = errors.New("the Authorization header must hold a token of the scheme Bearer")
	ErrBadToken = errors.New("the token is not valid")
)

// Verifier turns tokens into callers, for one version of the config.
type Verifier struct {
	// static is keyed by the first half of a token's SHA-256. How long the
	// look-up takes can tell only of that half, and the whole is then compared
	// in constant time.
	static map[[16]byte]staticToken
}

type staticToken struct {
	digest [32]byte
	caller *Caller
}

// NewVerifier reads the config's tokens.
func NewVerifier(cfg *config.Config, _ *Verifier, _ *slog.Logger) (*Verifier, error) {
	auth := cfg.Auth
	if len(auth.Tokens) == 0 {
		return nil, errors.New("auth has no tokens, so nobody could call: make one with `toolgate token`")
	}
	v := &Verifier{static: make(map[[16]byte]staticToken, len(auth.Tokens))}
	for _, token := range auth.Tokens {
		digest := token.SHA256
		if token.Secret != nil {
			value, err := token.Secret.Get()
			if err != nil {
				return nil, fmt.Errorf("the token of %q: %w", token.Subject, err)
			}
			digest = sha256.Sum256([]byte(strings.TrimSpace(value.Reveal())))
		}
		if other, found := v.static[[16]byte(digest[:])]; found {
			return nil, fmt.Errorf("%q and %q have the same token: give each its own", other.caller.Subject, token.Subject)
		}
		id := sha256.Sum256(fmt.Appendf(nil, "%x %q %s %q", digest, token.Subject, token.Mode, token.Groups))
		v.static[[16]byte(digest[:])] = staticToken{digest, &Caller{
			Subject: token.Subject, Issuer: StaticIssuer, Groups: token.Groups, Mode: token.Mode, TokenID: hex.EncodeToString(id[:16]),
		}}
	}
	return v, nil
}

// Verify returns the caller that holds a token.
func (v *Verifier) Verify(_ context.Context, token, _ string) (*Caller, error) {
	if token == "" {
		return nil, ErrNoToken
	}
	digest := sha256.Sum256([]byte(token))
	if known, found := v.static[[16]byte(digest[:])]; found && subtle.ConstantTimeCompare(known.digest[:], digest[:]) == 1 {
		return known.caller, nil
	}
	return nil, ErrBadToken
}

// Bearer returns a request's Bearer token, or "".
func Bearer(header http.Header) string {
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}
