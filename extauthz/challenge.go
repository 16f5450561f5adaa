package extauthz

import (
	"errors"
	"strings"

	"toolgate/internal/identity"
)

func isWellKnown(path string) bool { return strings.HasPrefix(path, "/.well-known/") }

// challenge is the WWW-Authenticate value for a refused token. RFC 6750,
// section 3.1, gives no error code to a request that had none.
func challenge(err error) string {
	if errors.Is(err, identity.ErrNoToken) {
		return "Bearer"
	}
	return `Bearer error="invalid_token"`
}
