package harness

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// Pending is a request whose reply may not have begun.
type Pending struct {
	t      testing.TB
	cancel context.CancelFunc
	done   chan struct{}
	resp   *http.Response
	err    error
}

// Abandon closes the connection, as a client does that goes away.
func (p *Pending) Abandon() { p.cancel() }

// Reply waits for the reply: for all of it, or for the headers of an event stream.
func (p *Pending) Reply() *Reply {
	p.t.Helper()
	<-p.done
	Must(p.t, p.err)
	r := &Reply{Status: p.resp.StatusCode, Header: p.resp.Header, t: p.t, body: p.resp.Body}
	p.t.Cleanup(r.Close)
	if strings.HasPrefix(r.Header.Get("Content-Type"), "text/event-stream") {
		r.stream = bufio.NewReader(io.TeeReader(r.body, &r.seen))
		return r
	}
	_, err := io.Copy(&r.seen, r.body)
	Must(p.t, err)
	r.final = r.seen.String()
	return r
}

// Reply is an HTTP response: a whole body, or an event stream that is read on demand.
type Reply struct {
	Status int
	Header http.Header

	t      testing.TB
	body   io.ReadCloser
	stream *bufio.Reader
	seen   strings.Builder
	final  string
}

// Event is one block of an event stream.
type Event struct {
	ID   string
	Data string
	// Comment is set when the block has a comment line.
	Comment bool
}

// Get reads a gjson path from the event's data.
func (e Event) Get(path string) gjson.Result { return gjson.Get(e.Data, path) }

// IsStream reports whether the reply is an event stream.
func (r *Reply) IsStream() bool { return r.stream != nil }

// Close drops the reply, and with it the connection of an open stream.
func (r *Reply) Close() { _ = r.body.Close() }

// NextEvent returns the next block, with or without data, or false at the stream's end.
func (r *Reply) NextEvent() (Event, bool) {
	r.t.Helper()
	if r.stream == nil {
		r.t.Fatalf("got %s, want an event stream", r)
	}
	var event Event
	var data []string
	for {
		line, err := r.stream.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return Event{}, false
		} else if err != nil {
			r.t.Fatalf("reading the stream: %v, after %s", err, r)
		}
		line = strings.TrimRight(line, "\r\n")
		field, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch {
		case line == "":
			event.Data = strings.Join(data, "\n")
			if event.Get("result").Exists() || event.Get("error").Exists() {
				r.final = event.Data
			}
			return event, true
		case field == "":
			event.Comment = true
		case field == "id":
			event.ID = value
		case field == "data":
			data = append(data, value)
		}
	}
}

// Next returns the next event that has data, and ends the test if there is none.
func (r *Reply) Next() Event {
	r.t.Helper()
	for {
		event, ok := r.NextEvent()
		if !ok {
			r.t.Fatalf("the stream ended early: %s", r)
		}
		if event.Data != "" {
			return event
		}
	}
}

// Message returns the body, or the JSON-RPC response of a stream, reading on until it comes.
func (r *Reply) Message() string {
	r.t.Helper()
	for r.stream != nil && r.final == "" {
		r.Next()
	}
	return r.final
}

// Body reads the reply to its end and returns all its bytes.
func (r *Reply) Body() string {
	r.t.Helper()
	for more := r.IsStream(); more; {
		_, more = r.NextEvent()
	}
	return r.seen.String()
}

// Get reads a gjson path from Message.
func (r *Reply) Get(path string) gjson.Result {
	r.t.Helper()
	return gjson.Get(r.Message(), path)
}

// Text returns the first text of a tool's result.
func (r *Reply) Text() string {
	r.t.Helper()
	return r.Get("result.content.0.text").Str
}
