package store

import (
	"bytes"
	"context"
)

const (
	// endedBytes holds some 150,000 sessions.
	endedBytes = 32 << 20
	noteBytes  = 32 << 20
)

// End implements Sessions.
func (m *Memory) End(_ context.Context, session string) {
	m.ended.Set(session, true, len(session), SessionLifetime)
}

// Ended implements Sessions.
func (m *Memory) Ended(session string) bool {
	ended, _ := m.ended.Get(session)
	return ended
}

// Load implements Sessions.
func (m *Memory) Load(_ context.Context, session, server string) (note []byte, ended bool) {
	note, _ = m.notes.Get(session + "/" + server)
	return note, m.Ended(session)
}

// Swap implements Sessions.
func (m *Memory) Swap(_ context.Context, session, server string, old, note []byte) bool {
	m.swapping.Lock()
	defer m.swapping.Unlock()
	key := session + "/" + server
	if now, _ := m.notes.Get(key); !bytes.Equal(now, old) {
		return false
	}
	if note == nil {
		m.notes.Delete(key)
	} else {
		m.notes.Set(key, note, len(key)+len(note), SessionLifetime)
	}
	return true
}
