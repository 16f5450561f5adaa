// Package live owns the one immutable value that a service works from: the
// config and all that is compiled from it.
package live

import (
	"sync/atomic"

	"toolgate/internal/config"
	"toolgate/internal/identity"
	"toolgate/internal/policy"
	"toolgate/internal/seal"
)

// State is one version of the config, compiled. A request keeps the state that
// it began with.
type State struct {
	Config *config.Config
	Policy *policy.Engine
	Ring   *seal.Ring
	// Verifier is nil in a process that checks no tokens.
	Verifier *identity.Verifier
}

// Current holds the state that new requests get.
type Current = atomic.Pointer[State]
