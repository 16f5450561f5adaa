package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/util"
)

// inputSchema describes what inputTerm and callerTerm build.
const inputSchema = `{
	"type": "object",
	"additionalProperties": false,
	"properties": {
		"caller": {
			"type": "object",
			"additionalProperties": false,
			"properties": {
				"subject": {"type": "string"},
				"issuer": {"type": "string"},
				"groups": {"type": "array", "items": {"type": "string"}},
				"scopes": {"type": "array", "items": {"type": "string"}},
				"claims": {"type": "object"},
				"mode": {"type": "string"}
			}
		},
		"server": {"type": "string"},
		"kind": {"type": "string"},
		"name": {"type": "string"},
		"arguments": {"type": "object"}
	}
}`

// TypeErrors lists the places where the Rego does not fit the input's schema.
// They do not stop a load, and are among its Warnings.
func (e *Engine) TypeErrors() []string { return slices.Clone(e.typeErrors) }

// checkTypes compiles, with the input's schema, modules that compile without it.
func checkTypes(modules map[string]*ast.Module) (problems []string) {
	schemas := ast.NewSchemaSet()
	schemas.Put(ast.SchemaRootRef, util.MustUnmarshalJSON([]byte(inputSchema)))
	compiler := ast.NewCompiler().WithSchemas(schemas)
	compiler.Compile(modules)
	for _, err := range compiler.Errors {
		problem := "type error: " + err.Message + typeHint(err.Details)
		if err.Location != nil {
			problem = errorAt(err.Location, "%s", problem).Error()
		}
		problems = append(problems, problem)
	}
	return slices.Compact(problems)
}

// typeHint puts on one line what OPA draws on several.
func typeHint(details ast.ErrorDetails) string {
	if ref, ok := details.(*ast.RefErrInvalidDetail); ok && len(ref.OneOf) > 0 {
		return fmt.Sprintf(": %v is not one of %v", ref.Ref[ref.Pos], ref.OneOf)
	}
	if details == nil {
		return ""
	}
	words := strings.Fields(strings.Join(details.Lines(), " "))
	words = slices.DeleteFunc(words, func(word string) bool { return strings.Trim(word, "^") == "" })
	return " (" + strings.Join(words, " ") + ")"
}
