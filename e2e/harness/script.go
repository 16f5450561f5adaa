package harness

import (
	"cmp"
	"crypto/rand"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	capabilities = `"capabilities":{"tools":{"listChanged":true},"prompts":{},"resources":{"subscribe":true},"completions":{},"logging":{}}`
	serverInfo   = `"serverInfo":{"name":"scripted","version":"1"}`
)

// Echo is a tool whose text is its arguments, byte for byte.
func Echo(x *Exchange) { x.Text(x.Get("params.arguments").Raw) }

// Returns is a handler with a fixed raw result.
func Returns(result string) Handler { return func(x *Exchange) { x.Result(result) } }

func (s *Server) defaultMethods() map[string]Handler {
	return map[string]Handler{
		"initialize":      s.initialize,
		"server/discover": Returns(`{"supportedVersions":["` + string(Modern) + `"],` + capabilities + `,"ttlMs":0,"cacheScope":"private"}`),
		"ping":            Returns(`{}`),
		"tools/list":      func(x *Exchange) { x.List(`{"tools":` + s.ToolList() + `}`) },
		"tools/call":      s.callTool,
		"GET":             func(x *Exchange) { x.W.WriteHeader(http.StatusMethodNotAllowed) },
		"DELETE":          s.endSession,
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	x := &Exchange{Request: Request{Request: r, Method: r.Method, Body: string(body)}, W: w}
	if r.Method == http.MethodPost {
		x.Method = cmp.Or(x.Get("method").Str, "reply")
	}
	s.mu.Lock()
	s.requests = append(s.requests, x.Request)
	handler, known := s.methods[x.Method], s.sessions[x.Session()]
	s.mu.Unlock()

	needsSession := s.spec.Sessions && !x.IsModern() && x.Method != "initialize"
	switch {
	case s.spec.Before != nil && s.spec.Before(x):
	case needsSession && x.Session() == "":
		http.Error(w, "missing session id", http.StatusBadRequest)
	case needsSession && !known:
		http.Error(w, "session not found", http.StatusNotFound)
	case handler != nil:
		handler(x)
	case x.Method == "reply" || x.ID() == "":
		w.WriteHeader(http.StatusAccepted)
	case x.IsModern():
		x.JSON(http.StatusNotFound, x.ErrorResponse(-32601, "Method not found"))
	default:
		x.Error(-32601, "Method not found")
	}
}

func (s *Server) initialize(x *Exchange) {
	if s.spec.Sessions {
		id := "upstream-" + strings.ToLower(rand.Text())
		s.mu.Lock()
		s.sessions[id] = true
		s.mu.Unlock()
		x.W.Header().Set("Mcp-Session-Id", id)
	}
	x.Result(`{"protocolVersion":` + x.Get("params.protocolVersion").Raw + `,` + capabilities + `,` + serverInfo + `}`)
}

func (s *Server) endSession(x *Exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sessions, x.Session())
}

func (s *Server) callTool(x *Exchange) {
	name := x.Get("params.name").Str
	handler := func(x *Exchange) { x.Error(-32602, "the scripted server has no tool "+name) }
	s.mu.Lock()
	for _, t := range s.tools {
		if t.name == name {
			handler = t.handler
		}
	}
	s.mu.Unlock()
	handler(x)
}

// Request is one request as the scripted server received it.
type Request struct {
	*http.Request
	// Method is the JSON-RPC method, or "GET", "DELETE" or "reply".
	Method string
	Body   string
}

// Get reads a gjson path from the body.
func (r Request) Get(path string) gjson.Result { return gjson.Get(r.Body, path) }

// ID returns the raw JSON-RPC id, or "" if there is none.
func (r Request) ID() string { return r.Get("id").Raw }

// Session returns the session id that came with the request.
func (r Request) Session() string { return r.Header.Get("Mcp-Session-Id") }

// IsModern reports whether the request is of the stateless era.
func (r Request) IsModern() bool { return r.Header.Get("Mcp-Protocol-Version") == string(Modern) }
