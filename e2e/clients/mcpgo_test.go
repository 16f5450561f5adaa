package clients

import (
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"toolgate/e2e/harness"
)

func TestMCPGoClientListsAndCalls(t *testing.T) { testClient(t, connectMCPGo) }

func connectMCPGo(t *testing.T, url, token string, era harness.Era) session {
	ctx := patient(t)
	c, err := client.NewStreamableHttpClient(url, transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer " + token}))
	harness.Must(t, err)
	harness.Must(t, c.Start(ctx))
	t.Cleanup(func() { harness.Must(t, c.Close()) })
	hello := mcp.InitializeParams{ProtocolVersion: string(era), ClientInfo: mcp.Implementation{Name: "e2e", Version: "1"}}
	_, err = c.Initialize(ctx, mcp.InitializeRequest{Params: hello})
	harness.Must(t, err)
	return session{
		list: func() (names []string, err error) {
			result, err := c.ListTools(ctx, mcp.ListToolsRequest{})
			if err != nil {
				return nil, err
			}
			for _, tool := range result.Tools {
				names = append(names, tool.Name)
			}
			return names, nil
		},
		call: func(tool, name string) (string, bool, error) {
			params := mcp.CallToolParams{Name: tool, Arguments: map[string]string{"name": name}}
			result, err := c.CallTool(ctx, mcp.CallToolRequest{Params: params})
			if err != nil {
				return "", false, err
			}
			return mcp.GetTextFromContent(result.Content[0]), result.IsError, nil
		},
	}
}
