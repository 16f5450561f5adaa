//go:build heavy

package clients

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolgate/e2e/harness"
)

func TestInspectorListsAndCalls(t *testing.T) { testClient(t, connectInspector) }

// connectInspector runs the Inspector's command line, which connects anew for each request.
func connectInspector(t *testing.T, url, token string, era harness.Era) session {
	return inspectorSession(t, era, url, "--header", "Authorization: Bearer "+token)
}

func TestInspectorStartsToolgate(t *testing.T) {
	testStdioClient(t, func(t *testing.T, env []string, era harness.Era) session {
		target := []string{harness.Binary(t), "stdio"}
		for _, pair := range env {
			target = append(target, "-e", pair)
		}
		return inspectorSession(t, era, target...)
	})
}

func inspectorSession(t *testing.T, era harness.Era, target ...string) session {
	node, script := npmProgram(t, "mcp-inspector")
	eraName := map[harness.Era]string{harness.Legacy: "legacy", harness.Modern: "modern"}[era]
	common := slices.Concat([]string{script, "--cli"}, target, []string{"--protocol-era", eraName})
	run := func(args ...string) (gjson.Result, error) {
		cmd := exec.CommandContext(patient(t), node, append(common, args...)...)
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
