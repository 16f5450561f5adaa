//go:build heavy

package freshservice

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"toolgate/e2e/harness"
)

func TestExamplePassesItsOwnChecks(t *testing.T) {
	dir := filepath.Join(harness.Root(t), "examples", "freshservice")
	run(t, dir, userEnv(t), harness.Binary(t), "check")
	run(t, dir, nil, harness.Binary(t), "policy", "test")
	run(t, dir, map[string]string{"REGAL_DISABLE_VERSION_CHECK": "1"}, harness.Tool(t, "regal"),
		"lint", "--config-file", "../../policies/.regal.yaml", "policy")
}

func TestAttachmentsComeFromOneFolder(t *testing.T) {
	r := start(t, "")
	inside, outside := filepath.Join(r.folder, "vpn log.txt"), filepath.Join(t.TempDir(), "private.txt")
	harness.WriteFile(t, inside, "for the ticket")
	harness.WriteFile(t, outside, "not for the ticket")
	climb, err := filepath.Rel(r.folder, outside)
	harness.Must(t, err)

	c := r.Legacy(t, server, callerToken)
	uploads := c.Request("tools/list", `{}`).Get(`result.tools.#(inputSchema.properties.file_path)#.name`).Array()
	for _, tool := range uploads {
		arguments := func(path string) string { return fmt.Sprintf(`{"ticket_id":1,"body":"see","file_path":%q}`, path) }
		c.Call(tool.Str, arguments(outside)).WantToolError("POLICY_DENIED")
		c.Call(tool.Str, arguments(r.folder+"/"+climb)).WantToolError("POLICY_DENIED")
		c.Call(tool.Str, arguments(inside)).WantOK()
		r.audit.Await(fields{"tool": tool.Str, "decision": "deny"})
		r.audit.Await(fields{"tool": tool.Str, "decision": "allow", "success": "true"})
	}
	if got := strings.Join(r.api.received(), "\n"); strings.Count(got, "for the ticket") != 3 || strings.Contains(got, "not for") {
		t.Errorf("want three uploads of the file inside, got %s", got)
	}

	c.Call("find_file", fmt.Sprintf(`{"query":"txt","search_paths":[%q]}`, filepath.Dir(outside))).WantToolError("POLICY_DENIED")
	if found := c.Call("find_file", `{"query":"txt"}`).WantOK().Text(); !strings.Contains(found, inside) || strings.Contains(found, outside) {
		t.Errorf("find_file gave %s", found)
	}
	if got := c.Call("list_ticket_attachments", `{"ticket_id":1}`).WantOK().Text(); !strings.Contains(got, "https://"+r.api.domain+"/helpdesk") {
		t.Errorf("the link has lost its domain: %s", got)
	}
}
