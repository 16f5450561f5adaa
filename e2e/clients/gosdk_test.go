package clients

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"toolgate/e2e/harness"
)

func TestOfficialGoClientListsAndCalls(t *testing.T) { testClient(t, connectGoSDK) }

func connectGoSDK(t *testing.T, url, token string, era harness.Era) session {
	ctx := patient(t)
	transport := &mcp.StreamableClientTransport{
		Endpoint:   url,
		HTTPClient: oauth2.NewClient(ctx, oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})),
	}
	return goSDKSession(t, transport, era)
}

func goSDKSession(t *testing.T, transport mcp.Transport, era harness.Era) session {
	ctx := patient(t)
	client := mcp.NewClient(&mcp.Implementation{Name: "e2e", Version: "1"}, nil)
	c, err := client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: string(era)})
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, c.Close()) })
	return session{
		list: func() (names []string, err error) {
			for tool, err := range c.Tools(ctx, nil) {
				if err != nil {
					return nil, err
				}
				names = append(names, tool.Name)
			}
			return names, nil
		},
		call: func(tool, name string) (string, bool, error) {
			result, err := c.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: map[string]string{"name": name}})
			if err != nil {
				return "", false, err
			}
			return result.Content[0].(*mcp.TextContent).Text, result.IsError, nil
		},
	}
}
