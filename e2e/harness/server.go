package harness

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// ServerSpec describes a scripted server. The zero value speaks both eras with no sessions.
type ServerSpec struct {
	// Sessions makes the legacy handshake issue an id, which later requests need.
	Sessions bool
	TLS      *tls.Config
	// Before sees each request first, and returns true if it has answered.
	Before func(*Exchange) bool
}

// Handler answers one request.
type Handler func(*Exchange)

// Server is a scripted MCP server that records what it receives. It starts with
// the tools get_item, create_item, delete_item and reboot, which echo their
// arguments and which Entry gives the modes read, standard, full and none.
type Server struct {
	// URL is the MCP endpoint.
	URL string
	// Addr is the host and port.
	Addr string

	t    testing.TB
	spec ServerSpec
	http *http.Server

	mu       sync.Mutex
	methods  map[string]Handler
	tools    []tool
	sessions map[string]bool
	requests []Request
}

type tool struct {
	name, definition string
	handler          Handler
}

// NewServer runs a scripted server until the test ends.
func NewServer(t testing.TB, spec ServerSpec) *Server {
	t.Helper()
	s := &Server{Addr: FreeAddr(t), t: t, spec: spec, sessions: map[string]bool{}}
	s.URL = "http://" + s.Addr + "/mcp"
	if spec.TLS != nil {
		s.URL = "https://" + s.Addr + "/mcp"
	}
	s.methods = s.defaultMethods()
	for _, name := range []string{"get_item", "create_item", "delete_item", "reboot"} {
		s.OnTool(name, Echo)
	}
	s.Restart()
	t.Cleanup(s.Stop)
	return s
}

// Entry returns the server's entry under the config's servers key, with more
// keys of that entry as lines such as "timeout: 1s". Tools named get_* need
// read, create_* standard, and delete_* full, unless a line sets tools.
func (s *Server) Entry(name string, lines ...string) string {
	keys := map[string]string{
		"url":   "url: " + s.URL,
		"tools": `tools: [{match: "get_*", mode: read}, {match: "create_*", mode: standard}, {match: "delete_*", mode: full}]`,
	}
	for _, line := range lines {
		key, _, _ := strings.Cut(line, ":")
		keys[key] = line
	}
	return "\n  " + name + ":\n    " + strings.Join(slices.Sorted(maps.Values(keys)), "\n    ")
}

// On sets the handler of a JSON-RPC method, or of "GET", "DELETE" or "reply".
func (s *Server) On(method string, h Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.methods[method] = h
}

// OnTool adds or replaces a tool that takes any object.
func (s *Server) OnTool(name string, h Handler) {
	s.Define(fmt.Sprintf(`{"name":%s,"inputSchema":{"type":"object"}}`, Quote(name)), h)
}

// Define adds or replaces a tool, given its raw entry in tools/list.
func (s *Server) Define(definition string, h Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := gjson.Get(definition, "name").Str
	s.tools = slices.DeleteFunc(s.tools, func(t tool) bool { return t.name == name })
	s.tools = append(s.tools, tool{name, definition, h})
}

// ToolList returns the raw array of tool definitions.
func (s *Server) ToolList() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var definitions []string
	for _, t := range s.tools {
		definitions = append(definitions, t.definition)
	}
	return "[" + strings.Join(definitions, ",") + "]"
}

// Requests returns all that the server has received, in order.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Received returns the requests of one method, named as for On.
func (s *Server) Received(method string) []Request {
	return slices.DeleteFunc(s.Requests(), func(r Request) bool { return r.Method != method })
}

// Calls returns the calls of one tool.
func (s *Server) Calls(tool string) []Request {
	return slices.DeleteFunc(s.Received("tools/call"), func(r Request) bool { return r.Get("params.name").Str != tool })
}

// Last waits for a request of this method and returns the latest one.
func (s *Server) Last(t testing.TB, method string) Request {
	t.Helper()
	Eventually(t, "the server receives "+method, func() bool { return len(s.Received(method)) > 0 })
	received := s.Received(method)
	return received[len(received)-1]
}

// Saw reports whether text was in the body or a header of any request.
func (s *Server) Saw(text string) bool {
	return slices.ContainsFunc(s.Requests(), func(r Request) bool {
		return strings.Contains(r.Body, text) || strings.Contains(fmt.Sprint(r.URL, r.Header), text)
	})
}

// ForgetSessions makes every session unknown.
func (s *Server) ForgetSessions() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.sessions)
}

// Stop closes the port and every connection.
func (s *Server) Stop() {
	if s.http != nil {
		_ = s.http.Close()
	}
}

// Restart listens again on the same port, with no sessions.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	s.ForgetSessions()
	var l net.Listener
	Eventually(s.t, s.Addr+" is free", func() bool {
		var err error
		l, err = net.Listen("tcp", s.Addr)
		return err == nil
	})
	if s.spec.TLS != nil {
		l = tls.NewListener(l, s.spec.TLS)
	}
	server := &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: Patience, ErrorLog: log.New(io.Discard, "", 0)}
	s.http = server
	go func() { _ = server.Serve(l) }()
}
