package policies_test

import (
	"testing"

	"github.com/open-policy-agent/opa/v1/tester"
)

func TestRego(t *testing.T) {
	modules, store, err := tester.Load([]string{"toolgate", "toolgate_builtin"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	results, err := tester.NewRunner().SetStore(store).SetModules(modules).RaiseBuiltinErrors(true).RunTests(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	ran := 0
	for result := range results {
		ran++
		if !result.Pass() {
			t.Errorf("%v: %s did not pass (error: %v)", result.Location, result.Name, result.Error)
		}
	}
	if ran == 0 {
		t.Error("found no Rego tests")
	}
}
