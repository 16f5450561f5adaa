package policy

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// textual lists what the rules pass to the functions of strings that OPA indexes.
// Given another type its index skips the rule, where the function would fail and
// so refuse the request. For such an input the index is not used.
type textual struct {
	// paths lead there from the input.
	paths []ast.Ref
	// anyArgument is set if a function's parameter is passed, which may be anything.
	anyArgument bool
}

func (t *textual) find(rule *ast.Rule) {
	operands := map[string]int{ast.StartsWith.Name: 0, ast.EndsWith.Name: 0, ast.AnyPrefixMatch.Name: 0, ast.AnySuffixMatch.Name: 0, ast.GlobMatch.Name: 2}
	bound := map[ast.Var]ast.Ref{}
	resolve := func(term *ast.Term) ast.Ref {
		switch value := term.Value.(type) {
		case ast.Var:
			return bound[value]
		case ast.Ref:
			if head, _ := value[0].Value.(ast.Var); bound[head] != nil {
				return bound[head].Concat(value[1:])
			}
			return value
		}
		return nil
	}
	for _, expr := range rule.Body {
		if expr.IsEquality() {
			for side := range 2 {
				if name, ok := expr.Operand(side).Value.(ast.Var); ok && bound[name] == nil {
					bound[name] = resolve(expr.Operand(1 - side))
				}
			}
		} else if at, indexed := operands[expr.Operator().String()]; indexed {
			if ref := resolve(expr.Operand(at)); !ref.HasPrefix(ast.InputRootRef) {
				t.anyArgument = t.anyArgument || len(rule.Head.Args) > 0
			} else if !slices.ContainsFunc(t.paths, func(path ast.Ref) bool { return path.Equal(ref[1:]) }) {
				t.paths = append(t.paths, ref[1:])
			}
		}
	}
}

// indexable reports whether the input has a string, or nothing, in each such place.
func (t *textual) indexable(input *ast.Term) bool {
	other := func(value ast.Value) bool {
		_, text := value.(ast.String)
		return !text
	}
	for _, path := range t.paths {
		if value, err := input.Value.Find(path); err == nil && other(value) {
			return false
		}
	}
	if arguments := input.Get(ast.InternedTerm("arguments")); t.anyArgument && arguments != nil {
		return !arguments.Value.(ast.Object).Until(func(_, value *ast.Term) bool { return other(value.Value) })
	}
	return true
}
