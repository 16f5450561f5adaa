package audit

import (
	"cmp"
	"slices"
	"sync"
)

const (
	// What one lane of a queue may hold.
	laneEntries = 32 << 10
	laneBytes   = 24 << 20
	// Entries above largeBytes get in only while their lane is under half full,
	// so that they cannot crowd out the others.
	largeBytes = 4 << 10

	// A batch stays well within the 4 MiB that collectors take by default.
	batchEntries = 512
	batchBytes   = 1 << 20
)

// queued is an entry with its place in the order of arrival.
type queued struct {
	*entry
	place uint64
}

type lane struct {
	entries []queued
	bytes   int
}

// queue holds what a sink has yet to deliver. Allowed and refused requests have
// a lane each, so a flood of refusals takes no room from allowed calls.
type queue struct {
	mu               sync.Mutex
	allowed, refused lane
	arrivals         uint64
	closed           bool
	// filled is signalled by the first entry, and ready by a whole batch.
	filled, ready chan struct{}
}

func newQueue() *queue {
	return &queue{filled: make(chan struct{}, 1), ready: make(chan struct{}, 1)}
}

// push reports whether the entry got in.
func (q *queue) push(e *entry) bool {
	l, room := &q.refused, laneBytes
	if e.Decision == Allow {
		l = &q.allowed
	}
	if e.size > largeBytes {
		room /= 2
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed || len(l.entries) == laneEntries || l.bytes+e.size > room {
		return false
	}
	q.arrivals++
	l.entries, l.bytes = append(l.entries, queued{e, q.arrivals}), l.bytes+e.size
	q.signal()
	return true
}

func (q *queue) signal() {
	n := len(q.allowed.entries) + len(q.refused.entries)
	if n > 0 {
		notify(q.filled)
	}
	if n >= batchEntries || q.allowed.bytes+q.refused.bytes >= batchBytes {
		notify(q.ready)
	}
}

func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// take fills batch, in order of arrival. When more is waiting than fits, the
// allowed calls go first.
func (q *queue) take(batch []queued) []queued {
	q.mu.Lock()
	batch, room := q.allowed.take(batch[:0], batchBytes)
	allowed := len(batch)
	batch, _ = q.refused.take(batch, room)
	select {
	case <-q.ready: // it spoke of the batch just taken
	default:
	}
	q.signal()
	q.mu.Unlock()
	if 0 < allowed && allowed < len(batch) {
		slices.SortFunc(batch, func(a, b queued) int { return cmp.Compare(a.place, b.place) })
	}
	return batch
}

func (l *lane) take(batch []queued, room int) ([]queued, int) {
	n := 0
	for ; n < len(l.entries) && len(batch) < batchEntries && room > 0; n++ {
		e := l.entries[n]
		batch, room, l.bytes = append(batch, e), room-e.size, l.bytes-e.size
	}
	clear(l.entries[:n])
	if n == len(l.entries) {
		l.entries = l.entries[:0]
	} else {
		l.entries = l.entries[n:]
	}
	return batch, room
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
}
