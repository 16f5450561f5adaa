//go:build heavy

package clients

import (
	"os/exec"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/e2e/harness"
)

func TestMCPRemoteListsAndCalls(t *testing.T) { testClient(t, connectRemote) }

// connectRemote speaks the legacy era to mcp-remote, which speaks the given one to toolgate.
func connectRemote(t *testing.T, url, token string, era harness.Era) session {
	node, script := npmProgram(t, "mcp-remote")
	args := []string{script, url, "--allow-http", "--header", "Authorization: Bearer " + token}
	if era == harness.Modern {
		args = append(args, "--protocol", "auto")
	}
	cmd := exec.Command(node, args...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	return goSDKSession(t, &mcp.CommandTransport{Command: cmd}, harness.Legacy)
}
