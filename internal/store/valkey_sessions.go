package store

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/valkey-io/valkey-go"
)

// Valkey keeps mostEnded sessions, and a replica that connects reads the latest recentEnded.
const mostEnded, recentEnded = "150000", 10_000

// endsAtOnce keeps one script that restores ended sessions well within the time-out.
const endsAtOnce = 500

var (
	endSession = script(`
		redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
		for i = 2, #ARGV do
			if redis.call('ZADD', KEYS[1], 'NX', now + ARGV[1], ARGV[i]) == 1 then redis.call('PUBLISH', KEYS[1], ARGV[i]) end
		end
		redis.call('ZREMRANGEBYRANK', KEYS[1], 0, -1 - ` + mostEnded + `)
		redis.call('PEXPIRE', KEYS[1], ARGV[1])`)
	recentEnds = script(`return redis.call('ZRANGE', KEYS[1], -` + strconv.Itoa(recentEnded) + `, -1)`)
	loadNote   = script(`return {redis.call('GET', KEYS[1]) or '', redis.call('ZSCORE', KEYS[2], ARGV[1]) or ''}`)
	swapNote   = script(`
		if (redis.call('GET', KEYS[1]) or '') ~= ARGV[3] then return 0 end
		redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
		return 1`)
	setNote = script(`redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])`)
)

// followEnds has this process hear of the sessions that end on others. The
// subscription is also what notices at once that a connection has closed.
func (v *Valkey) followEnds(l *link) {
	subscribed := make(chan struct{})
	confirm := sync.OnceFunc(func() { close(subscribed) })
	go func() {
		ctx := valkey.WithOnSubscriptionHook(l.open, func(valkey.PubSubSubscription) { confirm() })
		l.fail(cmp.Or(l.client.Receive(ctx, l.client.B().Subscribe().Channel(v.key("ended")).Build(), func(m valkey.PubSubMessage) {
			v.hearOfEnd(ctx, m.Message)
		}), ErrDown))
	}()
	select {
	case <-subscribed:
	case <-l.open.Done():
	case <-time.After(dialTimeout):
		l.fail(context.DeadlineExceeded)
	}
	answer, _ := v.runOn(l, command{recentEnds, []string{v.key("ended")}, nil}) // A failure ends the link.
	sessions, _ := answer.AsStrSlice()
	for _, session := range sessions {
		v.hearOfEnd(l.open, session)
	}
}

// hearOfEnd notes a session's end, and reports whether it is news.
func (v *Valkey) hearOfEnd(ctx context.Context, session string) bool {
	if v.local.Ended(session) {
		return false
	}
	v.local.End(ctx, session)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.ends = append(v.ends[max(len(v.ends)+1-recentEnded, 0):], session)
	return true
}

func (v *Valkey) endSessions(sessions ...string) command {
	return command{endSession, []string{v.key("ended")}, append([]string{millis(SessionLifetime)}, sessions...)}
}

// restoreEnds gives Valkey the latest ended sessions, which it may have lost in a restart.
func (v *Valkey) restoreEnds(l *link) {
	v.mu.Lock()
	ends := slices.Clone(v.ends)
	v.mu.Unlock()
	for some := range slices.Chunk(ends, endsAtOnce) {
		_, _ = v.runOn(l, v.endSessions(some...)) // A failure ends the link.
	}
}

// End implements Sessions.
func (v *Valkey) End(ctx context.Context, session string) {
	if v.hearOfEnd(ctx, session) {
		v.owe(v.endSessions(session))
	}
}

// Ended implements Sessions.
func (v *Valkey) Ended(session string) bool { return v.local.Ended(session) }

// Load implements Sessions.
func (v *Valkey) Load(ctx context.Context, session, server string) (note []byte, ended bool) {
	answer, err := v.run(command{loadNote, []string{v.key("note", session, server), v.key("ended")}, []string{session}})
	parts, _ := answer.AsStrSlice()
	if err != nil || len(parts) < 2 {
		return v.local.Load(ctx, session, server)
	}
	if parts[0] != "" {
		note = []byte(parts[0])
	}
	if parts[1] != "" {
		v.local.End(ctx, session)
	}
	return note, v.local.Ended(session)
}

// Swap implements Sessions.
func (v *Valkey) Swap(ctx context.Context, session, server string, old, note []byte) bool {
	keys, args := []string{v.key("note", session, server)}, []string{string(note), millis(SessionLifetime), string(old)}
	answer, err := v.run(command{swapNote, keys, args})
	if err == nil {
		swapped, _ := answer.AsBool()
		if swapped {
			v.local.notes.Set(session+"/"+server, note, len(keys[0])+len(note), SessionLifetime)
		}
		return swapped
	}
	swapped := v.local.Swap(ctx, session, server, old, note)
	if swapped {
		v.owe(command{setNote, keys, args})
	}
	return swapped
}
