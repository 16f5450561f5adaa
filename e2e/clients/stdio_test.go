package clients

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/e2e/harness"
)

func TestOfficialGoClientStartsToolgate(t *testing.T) {
	testStdioClient(t, func(t *testing.T, env []string, era harness.Era) session {
		cmd := exec.Command(harness.Binary(t), "stdio")
		cmd.Env = env
		return goSDKSession(t, &mcp.CommandTransport{Command: cmd}, era)
	})
}

// testStdioClient has one kind of client start toolgate stdio with env, then list and call in both eras.
func testStdioClient(t *testing.T, start func(t *testing.T, env []string, era harness.Era) session) {
	t.Parallel()
	config := filepath.Join(t.TempDir(), "toolgate.yaml")
	harness.WriteFile(t, config, fmt.Sprintf(`version: 1
servers:
  items:
    url: %s
    headers: {X-Api-Key: {env: ITEMS_KEY}}
    tools: [{match: "get_*", mode: read}]`, startServer(t)))
	harness.EachEra(t, func(t *testing.T, era harness.Era) {
		env := []string{"TOOLGATE_CONFIG=" + config, "ITEMS_KEY=" + serverKey}
		reader, admin := start(t, env, era), start(t, append(env, "TOOLGATE_MODE=admin"), era)
		wantTools(t, reader, "get_item")
		wantText(t, admin, "delete_item", "café", "delete_item café "+string(era))
		if text, _, err := reader.call("delete_item", "old"); err == nil || !strings.Contains(err.Error(), "delete_item") {
			t.Errorf("a hidden tool gave %q and %v, want an error that names it", text, err)
		}
	})
}
