package harness

import (
	"fmt"
	"io"
	"net/http"

	"github.com/tidwall/gjson"
)

// Exchange is a request and the means to answer it. Result, Text, List and
// Error answer in JSON, or as an event once the handler has begun a stream.
type Exchange struct {
	Request
	W http.ResponseWriter

	streaming bool
}

// Response builds the response that carries a raw result, with the resultType
// that a modern one needs.
func (x *Exchange) Response(result string) string {
	if x.IsModern() && !gjson.Get(result, "resultType").Exists() {
		result = WithMembers(result, `"resultType":"complete"`)
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, x.ID(), result)
}

// ErrorResponse builds the response that carries an error.
func (x *Exchange) ErrorResponse(code int, message string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, x.ID(), code, Quote(message))
}

// Result answers with a raw result.
func (x *Exchange) Result(result string) { x.send(x.Response(result)) }

// Text answers with a tool result of one text.
func (x *Exchange) Text(text string) { x.Result(TextResult(text)) }

// List answers with a raw result, plus the cache hints that a modern list or read needs.
func (x *Exchange) List(result string) {
	if x.IsModern() {
		result = WithMembers(result, `"ttlMs":0,"cacheScope":"private"`)
	}
	x.Result(result)
}

// Error answers with a JSON-RPC error.
func (x *Exchange) Error(code int, message string) { x.send(x.ErrorResponse(code, message)) }

// JSON answers with exactly this status and body.
func (x *Exchange) JSON(status int, body string) {
	x.W.Header().Set("Content-Type", "application/json")
	x.W.WriteHeader(status)
	_, _ = io.WriteString(x.W, body) // The gateway may have left.
}

// Event sends one event, beginning the stream if needed.
func (x *Exchange) Event(data string) { x.Stream("event: message\ndata: " + data + "\n\n") }

// Stream sends raw bytes of an event stream at once, beginning it if needed.
func (x *Exchange) Stream(raw string) {
	if !x.streaming {
		x.streaming = true
		x.W.Header().Set("Content-Type", "text/event-stream")
	}
	_, _ = io.WriteString(x.W, raw) // The gateway may have left.
	_ = http.NewResponseController(x.W).Flush()
}

// Hold blocks until release yields or is closed, and returns false if the
// gateway left first. A nil release waits for that.
func (x *Exchange) Hold(release <-chan struct{}) bool {
	select {
	case <-release:
		return true
	case <-x.Context().Done():
		return false
	}
}

func (x *Exchange) send(message string) {
	if x.streaming {
		x.Event(message)
		return
	}
	x.JSON(http.StatusOK, message)
}

// TextResult builds a tool result of one text.
func TextResult(text string) string {
	return `{"content":[{"type":"text","text":` + Quote(text) + `}]}`
}

// Notification builds a notification with raw params.
func Notification(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":%s}`, method, params)
}
