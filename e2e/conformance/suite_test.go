//go:build heavy

package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"toolgate/e2e/harness"
)

// suiteTimeout leaves room for several scenarios to use up their own time-outs.
const suiteTimeout = 5 * time.Minute

// check is one entry of a scenario's checks.json.
type check struct {
	ID           string          `json:"id"`
	Name         string          `json:"name"`
	Status       string          `json:"status"`
	Description  string          `json:"description"`
	ErrorMessage string          `json:"errorMessage"`
	Details      json.RawMessage `json:"details"`
}

// scenario holds checks by id, name and occurrence, since ids repeat.
type scenario map[string]check

func (s scenario) passed() bool {
	for _, c := range s {
		if c.Status == "FAILURE" {
			return false
		}
	}
	return len(s) > 0
}

func suiteFile(t *testing.T, name string) string {
	return filepath.Join(harness.Root(t), ".tools/npm/node_modules/@modelcontextprotocol/conformance", name)
}

// scoredScenarios returns the server scenarios that a revision requires.
func scoredScenarios(t *testing.T, era harness.Era) []string {
	t.Helper()
	text, err := os.ReadFile(suiteFile(t, "requirements/"+string(era)+".yaml"))
	harness.Must(t, err)
	var requirements struct {
		Server []string `yaml:"server"`
	}
	harness.Must(t, yaml.Unmarshal(text, &requirements))
	return requirements.Server
}

// runSuite runs every scenario of a revision against url, with a token if there is one.
func runSuite(t *testing.T, era harness.Era, url, token string) map[string]scenario {
	t.Helper()
	out := t.TempDir()
	args := []string{suiteFile(t, "dist/index.js"), "server", "--url", url, "--requirements", string(era), "-o", out}
	if token != "" {
		args = append([]string{"--import", "./testdata/bearer.mjs"}, args...)
	}
	ctx, cancel := context.WithTimeout(t.Context(), suiteTimeout)
	defer cancel()
	// The Node on PATH may be too old for the suite.
	cmd := exec.CommandContext(ctx, filepath.Join(harness.Root(t), ".tools/bin/node"), args...)
	cmd.Env = []string{"HOME=" + t.TempDir(), "MCP_BEARER=" + token}
	output, err := cmd.CombinedOutput()
	// A failed scenario also gives a non-zero exit code; the checks say which.
	_, exited := errors.AsType[*exec.ExitError](err)
	results := readResults(t, out)
	if (err != nil && !exited) || ctx.Err() != nil || len(results) == 0 {
		t.Fatalf("the suite did not finish against %s: %v\n%s", url, err, output)
	}
	return results
}

func readResults(t *testing.T, dir string) map[string]scenario {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "*", "checks.json"))
	harness.Must(t, err)
	aroundName := regexp.MustCompile(`^server-|-\d{4}-\d\d-\d\dT[\d-]+Z$`)
	results := map[string]scenario{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		harness.Must(t, err)
		var checks []check
		harness.Must(t, json.Unmarshal(text, &checks))
		results[aroundName.ReplaceAllString(filepath.Base(filepath.Dir(file)), "")] = index(checks)
	}
	return results
}

func index(checks []check) scenario {
	s, seen := scenario{}, map[string]int{}
	for _, c := range checks {
		key := c.ID + " " + c.Name
		seen[key]++
		s[fmt.Sprintf("%s #%d", key, seen[key])] = c
	}
	return s
}
