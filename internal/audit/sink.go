package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"
)

// calm is how long a sink must go without a loss for its outage to be over.
const calm = 5 * time.Second

var errQueueFull = errors.New("the queue is full")

// destination is where a sink's goroutine delivers batches.
type destination interface {
	// deliver returns how many lines or spans were lost, and why.
	deliver(ctx context.Context, batch []queued) (lost int, err error)
	close(ctx context.Context) error
}

// sink stands between calls and a destination that may be slow or dead.
type sink struct {
	name    string
	to      destination
	queue   *queue
	log     *slog.Logger
	dropped func(sink string, n int)

	outage   atomic.Bool
	lastLoss atomic.Int64 // in Unix nanoseconds

	closing context.Context
	stop    context.CancelFunc // asks for a flush
	abandon context.CancelFunc // gives it up
	done    chan struct{}
	err     error // set before done is closed
}

// startSink delivers each entry after at most linger, in which others may join it.
func startSink(ctx context.Context, name string, to destination, linger time.Duration, o Options) *sink {
	s := &sink{name: name, to: to, queue: newQueue(), log: o.Log, dropped: o.Dropped, done: make(chan struct{})}
	ctx, s.abandon = context.WithCancel(context.WithoutCancel(ctx))
	s.closing, s.stop = context.WithCancel(ctx)
	go s.run(ctx, linger)
	return s
}

func (s *sink) add(e *entry) {
	if s.queue.push(e) {
		return
	}
	if s.lose(s.count(e)) && s.closing.Err() == nil {
		go s.warn(errQueueFull) // the log may be as stuck as the sink
	}
}

// count returns the number of lines or spans that an entry makes.
func (s *sink) count(e *entry) int {
	if s.name == SpanSink {
		return 1 + len(e.Exchanges)
	}
	return 1
}

// lose counts a loss, and reports whether it begins an outage.
func (s *sink) lose(n int) bool {
	s.dropped(s.name, n)
	s.lastLoss.Store(time.Now().UnixNano())
	return !s.outage.Swap(true)
}

func (s *sink) warn(cause error) {
	s.log.Warn("audit records are being dropped", "sink", s.name, "error", cause)
}

func (s *sink) run(ctx context.Context, linger time.Duration) {
	defer close(s.done)
	batch := make([]queued, 0, batchEntries)
	for s.wait(linger) {
		s.deliver(ctx, s.queue.take(batch))
	}
	// The first failure ends the flush: a dead collector would fail each batch slowly.
	for ctx.Err() == nil {
		if batch = s.queue.take(batch); len(batch) == 0 || !s.deliver(ctx, batch) {
			break
		}
	}
	s.discard()
	s.err = s.to.close(ctx)
}

// wait returns true when a batch is due, and false when the sink is closing.
func (s *sink) wait(linger time.Duration) bool {
	select {
	case <-s.queue.filled:
	case <-s.closing.Done():
		return false
	}
	select {
	case <-s.queue.ready:
	case <-time.After(linger):
	case <-s.closing.Done():
	}
	return s.closing.Err() == nil
}

// deliver reports whether the whole batch arrived.
func (s *sink) deliver(ctx context.Context, batch []queued) bool {
	if len(batch) == 0 {
		return true
	}
	defer clear(batch)
	lost, err := s.to.deliver(ctx, batch)
	if err != nil {
		if s.lose(lost) {
			s.warn(err)
		}
	} else if s.outage.Load() && time.Since(time.Unix(0, s.lastLoss.Load())) >= calm {
		s.outage.Store(false)
		s.log.Info("audit records are being delivered again", "sink", s.name)
	}
	return err == nil
}

// discard counts what is still queued as lost.
func (s *sink) discard() {
	lost := 0
	for batch := s.queue.take(nil); len(batch) > 0; batch = s.queue.take(batch) {
		for _, e := range batch {
			lost += s.count(e.entry)
		}
	}
	if lost > 0 {
		s.lose(lost)
	}
}

func (s *sink) close(ctx context.Context) error {
	defer s.abandon()
	s.queue.close()
	s.stop()
	select {
	case <-s.done:
		return s.err
	case <-ctx.Done():
		s.discard()
		return fmt.Errorf("flush the audit's %s sink: %w", s.name, ctx.Err())
	}
}
