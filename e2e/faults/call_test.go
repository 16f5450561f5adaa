//go:build heavy

package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"toolgate/e2e/harness"
)

var lastID atomic.Int64

// outcome is how a call ended. Unlike a harness.Reply, it may be a closed connection.
type outcome struct {
	// id is unique, and is among the call's arguments.
	id      string
	status  int
	message string
	err     error
}

func (o outcome) String() string {
	return fmt.Sprintf("HTTP %d %.300s (%v)", o.status, o.message, o.err)
}

func (o outcome) text() string { return gjson.Get(o.message, "result.content.0.text").Str }

func (o outcome) ok() bool {
	return o.err == nil && gjson.Get(o.message, "result").Exists() && !gjson.Get(o.message, "result.isError").Bool()
}

// fault returns the error in toolgate's envelope.
func (o outcome) fault() gjson.Result { return gjson.Get(o.text(), "error") }

// call may be used from any goroutine. members are more arguments, each after a comma.
// It fails the test if neither an answer nor the connection's end comes.
func call(t *testing.T, c *harness.Client, tool, members string) outcome {
	o := outcome{id: fmt.Sprint(lastID.Add(1))}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), harness.Patience)
	defer cancel()
	body := c.Message(o.id, "tools/call", harness.CallParams(tool, `{"id":"`+o.id+`"`+members+`}`))
	o.status, o.message, o.err = post(ctx, c, tool, body)
	if errors.Is(o.err, context.DeadlineExceeded) {
		t.Errorf("a call of %s got neither an answer nor a closed connection", tool)
	}
	return o
}

func post(ctx context.Context, c *harness.Client, tool, body string) (status int, message string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {string(c.Era)},
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if c.Era == harness.Modern {
		request.Header.Set("Mcp-Method", "tools/call")
		request.Header.Set("Mcp-Name", tool)
	} else {
		request.Header.Set("Mcp-Session-Id", c.Session)
	}
	response, err := c.Transport.RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	message = string(data)
	if last := strings.LastIndex(message, "\ndata: "); last >= 0 {
		message = message[last+len("\ndata: "):]
	}
	return response.StatusCode, message, err
}
