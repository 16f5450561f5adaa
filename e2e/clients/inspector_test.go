//go:build heavy

package clients

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolgate/e2e/harness"
)

func TestInspectorListsAndCalls(t *testing.T) { testClient(t, connectInspector) }

// connectInspector runs the Inspector's command line, which connects anew for each request.
func connectInspector(t *testing.T, url, token string, era harness.Era) session {
	common := []string{
		filepath.Join(harness.Root(t), ".tools/npm/node_modules/.bin/mcp-inspector"), "--cli", url,
		"--header", "Authorization: Bearer " + token,
		"--protocol-era", map[harness.Era]string{harness.Legacy: "legacy", harness.Modern: "modern"}[era],
	}
	run := func(args ...string) (gjson.Result, error) {
		cmd := exec.CommandContext(patient(t), filepath.Join(harness.Root(t), ".tools/bin/node"), append(common, args...)...)
		cmd.Env = []string{"HOME=" + t.TempDir()}
		var stderr strings.Builder
		cmd.Stderr = &stderr
		stdout, err := cmd.Output()
		result := gjson.ParseBytes(stdout)
		// A tool's error is printed as a result, but with a non-zero exit code.
		if err != nil && !result.Get("isError").Bool() {
			return result, fmt.Errorf("%w: %s", err, &stderr)
		}
		return result, nil
	}
	return session{
		list: func() (names []string, err error) {
			result, err := run("--method", "tools/list")
			for _, name := range result.Get("tools.#.name").Array() {
				names = append(names, name.Str)
			}
			return names, err
		},
		call: func(tool, name string) (string, bool, error) {
			result, err := run("--method", "tools/call", "--tool-name", tool, "--tool-arg", "name="+name)
			return result.Get("content.0.text").Str, result.Get("isError").Bool(), err
		},
	}
}
