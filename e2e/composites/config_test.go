package composites

import (
	"strings"
	"testing"

	"toolgate/e2e/harness"
)

func TestConfigErrorNamesItsLine(t *testing.T) {
	t.Parallel()
	const head = `version: 1
auth: {tokens: [{subject: a, token: {env: E2E_READER}}]}
servers:
  ops:
    url: http://127.0.0.1:1/mcp
    composites:
      - name: c
        steps:
          - {id: first, tool: t}
`
	const step = "          - "
	for _, test := range []struct{ lines, words string }{
		{step + "{id: a, tool: t, when: input.steps.b}\n" + step + "{id: b, tool: t, when: input.steps.a}", "a cycle: the steps a, b"},
		{step + "{id: a, tool: c}", "calls itself"},
		{step + "{id: first, tool: t}", "duplicate id"},
		{step + "{id: a, tool: t, when: input.steps.frist}", "unknown step"},
		{step + "{id: a, tool: t, when: '1 =='}", "bad Rego expression"},
		{step + "{id: a, tool: t, when: input.args.x}", `no "args"`},
		{step + "{id: a, tool: t, when: data.x}", "no data"},
		{step + `{id: a, tool: t, when: 'http.send({})'}`, "http.send"},
		{step + `{id: a, tool: t, when: 'opa.runtime()'}`, "opa.runtime"},
		{step + `{id: a, tool: t, arguments: {"n": input.arguments.n}}`, "in single quotes"},
		{"        result: input.steps.none", "unknown step"},
		{"        inputSchema: {required: 3}", "not a JSON Schema"},
		{"        inputSchema: {type: string}", "must be object"},
	} {
		dir := t.TempDir()
		harness.WriteFile(t, dir+"/toolgate.yaml", head+test.lines+"\n")
		p := harness.Launch(t, dir, harness.TokenEnv(), harness.Binary(t), "check")
		if code, said := p.Wait(), p.Stderr(); code == 0 || !strings.Contains(said, "toolgate.yaml:10:") || !strings.Contains(said, test.words) {
			t.Errorf("%s: got exit %d and %q, want line 10 and %q", test.lines, code, said, test.words)
		}
	}
}
