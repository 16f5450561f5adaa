package policy

import (
	"maps"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// unrepeatable names the functions whose past answers cannot be had again.
var unrepeatable = map[string]string{
	ast.HTTPSend.Name:        "the network",
	ast.NetLookupIPAddr.Name: "the network",
	ast.RandIntn.Name:        "chance",
	ast.UUIDRFC4122.Name:     "chance",
}

// gapWalker finds the gaps that the expressions of one rule read, in their order.
type gapWalker struct {
	*trial
	found causes
	hits  int
	seen  ast.VarSet
	// aliases holds each variable that stands for a part of the input. The
	// compiler makes one for a function's operand.
	aliases map[ast.Var]ast.Ref
}

func (w *gapWalker) note(found causes) {
	w.hits += len(found)
	maps.Copy(w.found, found)
}

func (w *gapWalker) walk(node any) { ast.NewGenericVisitor(w.visit).Walk(node) }

// visit reports whether it has dealt with all that is below the node.
func (w *gapWalker) visit(node any) bool {
	switch node := node.(type) {
	case *ast.Expr:
		if len(node.With) == 0 {
			return w.alias(node) || w.objectGet(node)
		}
		// Under "with" the rules see another input, and grants is evaluated afresh.
		inner := &gapWalker{trial: w.blind(), found: w.all(), seen: w.seen, aliases: w.aliases}
		inner.walk(node.NoWith())
		for _, with := range node.With {
			inner.walk(with.Value)
		}
		inner.follow(ruleRef(grantsRule))
		w.note(inner.found)
		return true
	case ast.Var:
		w.ref(ast.Ref{ast.NewTerm(node)})
	case ast.Ref:
		w.ref(node)
		for _, part := range node[1:] {
			w.walk(part)
		}
		return true
	}
	return false
}

// path gives the way from input to a term, if it is a part of the input.
func (w *gapWalker) path(value ast.Value) (ast.Ref, bool) {
	ref, isRef := value.(ast.Ref)
	if !isRef {
		ref = ast.Ref{ast.NewTerm(value)}
	}
	if ref.HasPrefix(ast.InputRootRef) {
		return ref[1:], true
	}
	head, _ := ref[0].Value.(ast.Var)
	start, ok := w.aliases[head]
	return slices.Concat(start, ref[1:]), ok
}

// alias notes x = input.a.b, which reads no gap that lies below input.a.b.
func (w *gapWalker) alias(expr *ast.Expr) bool {
	if !expr.IsEquality() || expr.Negated {
		return false
	}
	name, isVar := expr.Operand(0).Value.(ast.Var)
	path, isInput := w.path(expr.Operand(1).Value)
	if !isVar || !isInput || w.seen.Contains(name) || slices.ContainsFunc(path, func(t *ast.Term) bool { return !t.IsGround() }) {
		return false
	}
	w.read(path, false)
	w.seen.Add(name)
	w.aliases[name] = path
	return true
}

// objectGet reads object.get(input.a, key, …) as input.a[key].
func (w *gapWalker) objectGet(expr *ast.Expr) bool {
	if !expr.IsCall() || !expr.Operator().Equal(ast.ObjectGet.Ref()) {
		return false
	}
	path, isInput := w.path(expr.Operand(0).Value)
	if !isInput {
		return false
	}
	path = slices.Clip(path)
	if keys, ok := expr.Operand(1).Value.(*ast.Array); ok {
		keys.Foreach(func(key *ast.Term) { path = append(path, key) })
	} else {
		path = append(path, expr.Operand(1))
	}
	w.read(path, true)
	for _, operand := range expr.Operands()[1:] {
		w.walk(operand)
	}
	return true
}

// read notes the gaps on the way to a path, and if whole those below it.
func (w *gapWalker) read(path ast.Ref, whole bool) {
	for _, gap := range w.gaps {
		overlaps := whole || len(gap.Path) <= len(path)
		for i, step := range gap.Path {
			name, fixed := stringAt(path, i)
			if !fixed {
				break
			}
			overlaps = overlaps && fold(name) == fold(step)
		}
		if overlaps {
			w.note(causes{gap.Cause: true})
		}
	}
}

func (w *gapWalker) ref(ref ast.Ref) {
	head, isVar := ref[0].Value.(ast.Var)
	if !isVar {
		w.walk(ref[0])
		return
	}
	w.seen.Add(head)
	if path, isInput := w.path(ref); isInput {
		w.read(path, true)
	} else if ref.HasPrefix(ast.DefaultRootRef) {
		w.follow(ref)
	} else if cause := unrepeatable[ref.String()]; cause != "" {
		w.note(causes{cause: true})
	}
}

// follow stops at mode and required_mode: DecideDespite tries each mode that may hold.
func (w *gapWalker) follow(ref ast.Ref) {
	if name := ruleName(ref); name == modeRule || name == requiredRule {
		return
	}
	for _, rule := range w.engine.compiler.GetRulesDynamicWithOpts(ref, ast.RulesOptions{IncludeHiddenModules: true}) {
		w.note(w.rule(rule))
	}
}
