package store

import (
	"context"
	"time"
)

// limitBytes holds the counts of some 250,000 pairs of a caller and a tool.
const limitBytes = 64 << 20

// Take implements Limits. A key holds the time at which its bucket is full again.
func (m *Memory) Take(_ context.Context, key string, calls int, per time.Duration) time.Duration {
	m.taking.Lock()
	defer m.taking.Unlock()
	now := time.Now()
	full, _ := m.buckets.Get(key)
	debt := max(full.Sub(now), 0) + per/time.Duration(calls)
	if debt > per {
		return debt - per
	}
	m.buckets.Set(key, now.Add(debt), len(key), debt)
	return 0
}
