package scrub

import (
	"context"
	"errors"
	"slices"
	"sync"

	"toolgate/internal/secret"
	"toolgate/internal/wire"
)

// maxOwn bounds the scrubbers of one call, which gains one with each new token.
const maxOwn = 8

type ownKey struct{}

// own holds the scrubbers of secrets that are sent for one call's user alone.
// There may be too many users for the vault. A nil own holds none.
type own struct {
	mu        sync.Mutex
	scrubbers []*secret.Scrubber
}

// Also makes the stage apply one more scrubber to the call that ctx belongs to.
func Also(ctx context.Context, scrubber *secret.Scrubber) {
	o, _ := ctx.Value(ownKey{}).(*own)
	if o == nil || scrubber == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if !slices.Contains(o.scrubbers, scrubber) {
		o.scrubbers = append([]*secret.Scrubber{scrubber}, o.scrubbers[:min(len(o.scrubbers), maxOwn-1)]...)
	}
}

func (o *own) all() []*secret.Scrubber {
	if o == nil {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.scrubbers
}

// cause scrubs a fault's cause, which may quote the server. The log and the
// audit know only the vault.
func cause(scrubber *secret.Scrubber, err error) {
	if fault, ok := errors.AsType[*wire.Fault](err); ok && fault.Cause != nil {
		if clean := scrubber.Text(fault.Cause.Error()); clean != fault.Cause.Error() {
			fault.Cause = errors.New(clean)
		}
	}
}
