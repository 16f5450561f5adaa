package audit

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"sync/atomic"

	"toolgate/internal/redact"
	"toolgate/internal/secret"
)

// The sinks, as Options.Dropped names them.
const (
	FileSink = "file"
	SpanSink = "spans"
)

// Options say where records go.
type Options struct {
	// File takes the lines. If it is "", Stream does.
	File   string
	Stream io.Writer
	// RotateBytes is the size that File stays within, or 0 for any. Keep is the
	// number of older files, named File.1 (the newest) and so on.
	RotateBytes int64
	Keep        int
	// RedactKeys adds to the built-in names of secret arguments.
	RedactKeys []string
	// Collector takes the spans. If it is nil, none are made.
	Collector *Collector
	// Vault holds the secrets to redact by value.
	Vault *secret.Vault
	Log   *slog.Logger
	// Version is toolgate's own.
	Version string
	// Dropped hears of every line or span that is lost. It must not block.
	Dropped func(sink string, n int)
}

// Auditor redacts records and sends them to the sinks. It is safe for
// concurrent use.
type Auditor struct {
	redactor atomic.Pointer[redact.Redactor]
	vault    *secret.Vault
	tokens   tokenScrubbers
	lines    *sink
	spans    *sink // nil without a collector
}

// New opens the sinks. It does not wait for the collector, and ctx bounds only
// the start.
func New(ctx context.Context, o Options) (*Auditor, error) {
	o.Log = cmp.Or(o.Log, slog.Default())
	if o.Dropped == nil {
		o.Dropped = func(string, int) {}
	}
	a := &Auditor{vault: cmp.Or(o.Vault, &secret.Vault{})}
	a.SetRedactKeys(o.RedactKeys)
	lines, err := openLines(o)
	if err != nil {
		return nil, err
	}
	if o.Collector != nil {
		spans, err := openSpans(ctx, o)
		if err != nil {
			return nil, errors.Join(err, lines.close(ctx))
		}
		a.spans = startSink(ctx, SpanSink, spans, spanLinger, o)
	}
	a.lines = startSink(ctx, FileSink, lines, lineLinger, o)
	return a, nil
}

// Record takes r, and queues its line, its span, and a span for each exchange.
// It never waits for a sink.
func (a *Auditor) Record(r *Record) {
	e := a.redacted(r)
	a.lines.add(e)
	if a.spans != nil {
		a.spans.add(e)
	}
}

// Passed queues a small span, and no line, for a request that extauthz allowed
// and that the filter will record.
func (a *Auditor) Passed(r *Record) {
	if a.spans != nil {
		a.spans.add(a.passed(r))
	}
}

// Tracing reports whether spans are sent anywhere.
func (a *Auditor) Tracing() bool { return a.spans != nil }

// SetRedactKeys replaces Options.RedactKeys for later records.
func (a *Auditor) SetRedactKeys(keys []string) { a.redactor.Store(redact.New(keys)) }

// Close flushes both sinks, for as long as ctx allows. Later records count as
// dropped.
func (a *Auditor) Close(ctx context.Context) error {
	if a.spans == nil {
		return a.lines.close(ctx)
	}
	spans := make(chan error, 1)
	go func() { spans <- a.spans.close(ctx) }()
	return errors.Join(a.lines.close(ctx), <-spans)
}
