package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// lineLinger is how long a line waits for others to share its write.
const lineLinger = 20 * time.Millisecond

// lineWriter takes whole lines, and returns how many of their bytes it wrote.
type lineWriter = io.WriteCloser

// lines is the destination of JSON lines.
type lines struct {
	out    lineWriter
	buffer []byte
}

func openLines(o Options) (*lines, error) {
	if o.File == "" {
		if o.Stream == nil {
			return nil, errors.New("the audit log needs a file or a stream")
		}
		return &lines{out: &stream{to: o.Stream}}, nil
	}
	out, err := openFile(o)
	if err != nil {
		return nil, fmt.Errorf("open the audit log: %w", err)
	}
	return &lines{out: out}, nil
}

func (l *lines) deliver(_ context.Context, batch []queued) (int, error) {
	l.buffer = l.buffer[:0]
	for _, e := range batch {
		l.buffer = appendLine(l.buffer, e.entry)
	}
	n, err := l.out.Write(l.buffer)
	return bytes.Count(l.buffer[n:], []byte{'\n'}), err
}

func (l *lines) close(context.Context) error { return l.out.Close() }

// stream is a lineWriter that ends a torn line before it writes another.
type stream struct {
	to   io.Writer
	own  io.Closer // nil if the writer is another's to close
	torn bool
}

func (s *stream) Write(text []byte) (int, error) {
	if s.torn {
		if _, err := s.to.Write([]byte{'\n'}); err != nil {
			return 0, err
		}
	}
	n, err := s.to.Write(text)
	s.torn = n > 0 && text[n-1] != '\n'
	return n, err
}

func (s *stream) Close() error {
	if s.own == nil {
		return nil
	}
	return s.own.Close()
}
