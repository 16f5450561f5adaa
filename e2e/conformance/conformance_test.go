//go:build heavy

package conformance

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"toolgate/e2e/harness"
)

func TestSuitePassesThroughToolgateWhatItPassesDirectly(t *testing.T) {
	for era, wantScored := range map[harness.Era]int{harness.Legacy: 30, harness.Modern: 37} {
		t.Run(string(era), func(t *testing.T) {
			direct := runSuite(t, era, startServer(t, era), "")
			wantScoredPasses(t, era, direct, wantScored)

			harness.Each(t, func(t *testing.T, mode harness.Mode) {
				// Scenarios change the server's lists, so each run has its own server.
				config := fmt.Sprintf("servers:\n  everything: {url: %q}", startServer(t, era))
				gw := harness.Start(t, mode, harness.Spec{Config: config})
				proxied := runSuite(t, era, gw.URL+"/everything/mcp", harness.Admin)
				wantScoredPasses(t, era, proxied, wantScored)
				for _, name := range slices.Sorted(maps.Keys(direct)) {
					t.Run(name, func(t *testing.T) { wantNoWorse(t, direct[name], proxied[name]) })
				}
			})
		})
	}
}

// startServer runs the official Go SDK's conformance server and returns its URL.
func startServer(t *testing.T, era harness.Era) string {
	t.Helper()
	addr := harness.FreeAddr(t)
	server := harness.Launch(t, t.TempDir(), nil, harness.Tool(t, "everything-server"),
		"-http="+addr, fmt.Sprintf("-stateless=%t", era == harness.Modern))
	server.Await("the conformance server's port", func() bool { return harness.Listening(addr) })
	return "http://" + addr + "/mcp"
}

func wantScoredPasses(t *testing.T, era harness.Era, results map[string]scenario, want int) {
	t.Helper()
	scored := scoredScenarios(t, era)
	failed := slices.DeleteFunc(slices.Clone(scored), func(name string) bool { return results[name].passed() })
	if len(scored) != want || len(failed) > 0 {
		t.Errorf("%d of %d scored scenarios passed, want %d; failed: %v", len(scored)-len(failed), len(scored), want, failed)
	}
}

// wantNoWorse wants every direct success to be one through toolgate too, and
// no warning or failure that the server does not earn by itself.
func wantNoWorse(t *testing.T, direct, proxied scenario) {
	if proxied == nil {
		t.Fatal("the scenario did not run through toolgate")
	}
	severity := map[string]int{"WARNING": 1, "FAILURE": 2}
	all := maps.Clone(direct)
	maps.Copy(all, proxied)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		before, after := direct[key], proxied[key]
		lost := before.Status == "SUCCESS" && after.Status != "SUCCESS"
		if lost || severity[after.Status] > severity[before.Status] {
			t.Errorf("%s: %s\ndirectly: %s\nthrough toolgate: %s", key, all[key].Description, describe(before), describe(after))
		}
	}
}

func describe(c check) string {
	if c.Status == "" {
		return "not run"
	}
	return fmt.Sprintf("%s %s %.1500s", c.Status, c.ErrorMessage, c.Details)
}
