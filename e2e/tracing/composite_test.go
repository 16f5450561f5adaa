//go:build heavy

package tracing

import (
	"testing"

	"toolgate/e2e/harness"
)

func TestStepsAreChildrenOfTheirComposite(t *testing.T) {
	harness.Each(t, func(t *testing.T, mode harness.Mode) {
		j, traces := startJaeger(t)
		spec, parent := overGRPC(j), harness.NewParent()
		spec.Config += "\nservers:" + harness.NewServer(t, harness.ServerSpec{}).Entry("ops",
			"composites: [{name: both, steps: [{id: a, tool: get_item}, {id: b, tool: create_item}]}]")
		gw := harness.Start(t, mode, spec)
		gw.Modern(t, "ops", harness.Full).Call("both", `{}`, parent.Header()).WantOK()
		gw.Stop()

		var trace harness.Trace
		calls := map[string]harness.Span{}
		harness.Eventually(t, "the spans of the composite and its steps", func() bool {
			trace = traces.Await(parent.Trace, filter)
			for _, s := range append(trace.Find(filter, "server"), trace.Find(filter, "internal")...) {
				calls[s.Name] = s
			}
			return calls["tools/call both"].ID != "" && calls["tools/call get_item"].ID != "" && calls["tools/call create_item"].ID != ""
		})
		for _, name := range []string{"tools/call get_item", "tools/call create_item"} {
			if calls[name].Parent != calls["tools/call both"].ID {
				t.Errorf("%q is no child of the composite's span, in %+v", name, trace.Spans)
			}
		}
	})
}
