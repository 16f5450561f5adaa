// Package budget bounds the memory that large bodies take at once, over all requests.
package budget

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
)

// Free is what a request may hold without asking. The limit on connections bounds that.
const Free = 64 << 10

// ErrSpent means that other requests hold all the memory.
var ErrSpent = errors.New("the gateway holds too many large messages at once (limits.bufferBytes)")

// Budget counts the bytes that are held. The zero Budget is ready.
type Budget struct{ held atomic.Int64 }

// Account is one request's share. It is safe for concurrent use, and a nil one has no limit.
type Account struct {
	budget *Budget
	limit  int64

	mu     sync.Mutex
	taken  int64
	closed bool
}

// Open returns an account that may take until the budget holds limit. It must be closed.
func (b *Budget) Open(limit int64) *Account { return &Account{budget: b, limit: limit} }

// Take asks for n more bytes, or with a negative n gives some back. A request
// that is alone gets them whatever the limit, so that no message is too large for ever.
func (a *Account) Take(n int64) error {
	if a == nil {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	after := max(a.taken+n-Free, 0)
	if more := after - max(a.taken-Free, 0); more != 0 && !a.closed {
		if held := a.budget.held.Add(more); more > 0 && held > a.limit && held > after {
			a.budget.held.Add(-more)
			return ErrSpent
		}
	}
	a.taken += n
	return nil
}

// Close gives everything back.
func (a *Account) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.closed && a.taken > Free {
		a.budget.held.Add(Free - a.taken)
	}
	a.closed = true
}

// Meter takes from an account what it reads.
type Meter struct {
	io.Reader
	Account *Account
	read    int64
	// spent stays set, since the bytes that were refused are lost.
	spent error
}

func (m *Meter) Read(p []byte) (int, error) {
	if m.spent != nil {
		return 0, m.spent
	}
	n, err := m.Reader.Read(p)
	if m.spent = m.Account.Take(int64(n)); m.spent != nil {
		return 0, m.spent
	}
	m.read += int64(n)
	return n, err
}

// Forget gives back what has been read so far.
func (m *Meter) Forget() {
	_ = m.Account.Take(-m.read) // Giving back cannot fail.
	m.read = 0
}
