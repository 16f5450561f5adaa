package clients

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"toolgate/e2e/harness"
)

const serverKey = "key-that-only-toolgate-holds"

// session is what the tests need of a connected client.
type session struct {
	list func() ([]string, error)
	// call returns the result's first text.
	call func(tool, name string) (text string, isError bool, err error)
}

type connector func(t *testing.T, url, token string, era harness.Era) session

// testClient has one kind of client list and call, through up and serve and in both eras.
func testClient(t *testing.T, connect connector) {
	harness.Each(t, func(t *testing.T, mode harness.Mode) {
		url := startGateway(t, mode)
		harness.EachEra(t, func(t *testing.T, era harness.Era) {
			reader, admin := connect(t, url, harness.Reader, era), connect(t, url, harness.Admin, era)
			wantTools(t, reader, "get_item")
			wantTools(t, admin, "delete_item", "get_item")

			// The server names the revision that reached it, so a fall-back to the other era shows.
			wantText(t, reader, "get_item", "café", "get_item café "+string(era))
			wantText(t, admin, "delete_item", "old", "delete_item old "+string(era))

			if text, _, err := reader.call("delete_item", "old"); err == nil || !strings.Contains(err.Error(), "delete_item") {
				t.Errorf("a hidden tool gave %q and %v, want an error that names it", text, err)
			}
			text, isError, err := admin.call("delete_item", "precious")
			if err != nil || !isError || !strings.Contains(text, "POLICY_DENIED") {
				t.Errorf("a denied call gave %q, isError %t and %v, want the tool error POLICY_DENIED", text, isError, err)
			}
			wantText(t, admin, "get_item", "after", "get_item after "+string(era))
		})
	})
}

func wantTools(t *testing.T, s session, want ...string) {
	t.Helper()
	if got, err := s.list(); err != nil || !slices.Equal(got, want) {
		t.Errorf("listed %v and %v, want %v", got, err, want)
	}
}

func wantText(t *testing.T, s session, tool, name, want string) {
	t.Helper()
	if got, isError, err := s.call(tool, name); err != nil || isError || got != want {
		t.Errorf("%s gave %q, isError %t and %v, want %q", tool, got, isError, err, want)
	}
}

// startGateway puts toolgate in front of a real server, and returns the URL that clients use.
func startGateway(t *testing.T, mode harness.Mode) string {
	t.Helper()
	gw := harness.Start(t, mode, harness.Spec{
		Config: fmt.Sprintf(`
policy: {paths: [team.rego]}
servers:
  items:
    url: %s
    headers: {X-Api-Key: {env: ITEMS_KEY}}
    tools: [{match: "get_*", mode: read}]`, startServer(t)),
		Files: map[string]string{"team.rego": `package toolgate

deny contains "that item stays" if input.arguments.name == "precious"
`},
		Env: map[string]string{"ITEMS_KEY": serverKey},
	})
	return gw.URL + "/items/mcp"
}

func startServer(t *testing.T) string {
	items := server.NewMCPServer("items", "1")
	for _, name := range []string{"get_item", "delete_item"} {
		items.AddTool(mcp.NewTool(name, mcp.WithString("name")), describeCall)
	}
	handler := server.NewStreamableHTTPServer(items, server.WithStateful(true))
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") != serverKey {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(listener.Close)
	return listener.URL + "/mcp"
}

func describeCall(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	words := []string{call.Params.Name, call.GetString("name", ""), call.Header.Get("Mcp-Protocol-Version")}
	return mcp.NewToolResultText(strings.Join(words, " ")), nil
}

// patient returns a context that ends a client's wait for an answer that never comes.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), harness.Patience)
	t.Cleanup(cancel)
	return ctx
}
