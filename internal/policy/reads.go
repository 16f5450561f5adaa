package policy

import (
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// reads is what a set of rules can depend on, found from their compiled form.
// It may name too much and never too little: answers are remembered by it.
type reads struct {
	// changing is set by time, randomness and the network.
	changing     bool
	caller, name bool
	// arguments holds the folded names of the arguments read, unless allArguments.
	arguments    map[string]bool
	allArguments bool
	// spellings lists the member names written below input.arguments, by folded form.
	spellings map[string][]string
	textual   textual
	// rules holds every rule that can be reached.
	rules map[*ast.Rule]bool
}

// findReads follows the named rules of package toolgate. It stops at mode and
// required_mode, whose values are known before the rules that read them run.
func findReads(compiler *ast.Compiler, names ...string) *reads {
	r := &reads{arguments: map[string]bool{}, spellings: map[string][]string{}, rules: map[*ast.Rule]bool{}}
	for _, name := range names {
		r.follow(compiler, ruleRef(name))
	}
	return r
}

func (r *reads) follow(compiler *ast.Compiler, ref ast.Ref) {
	if name := ruleName(ref); name == modeRule || name == requiredRule {
		return
	}
	for _, rule := range compiler.GetRulesDynamicWithOpts(ref, ast.RulesOptions{IncludeHiddenModules: true}) {
		if !r.rules[rule] {
			r.rules[rule] = true
			w := &ruleWalker{reads: r, compiler: compiler, aliases: map[ast.Var]*ast.Expr{}}
			ast.WalkExprs(rule, w.findAlias)
			w.walk(rule)
			r.textual.find(rule)
		}
	}
}

// input notes a read of input[path[0]][path[1]]…
func (r *reads) input(path ast.Ref) {
	field, fixed := stringAt(path, 0)
	r.caller = r.caller || !fixed || field == "caller"
	r.name = r.name || !fixed || field == "name"
	if !fixed {
		r.allArguments = true
	} else if field == "arguments" {
		r.argument(path[1:])
	}
}

// argument notes a read of input.arguments[path[0]][path[1]]…
func (r *reads) argument(path ast.Ref) {
	if name, fixed := stringAt(path, 0); fixed {
		r.arguments[fold(name)] = true
	} else {
		r.allArguments = true
	}
	for i := range path {
		if name, fixed := stringAt(path, i); fixed && !slices.Contains(r.spellings[fold(name)], name) {
			r.spellings[fold(name)] = append(r.spellings[fold(name)], name)
		}
	}
}

// ruleWalker adds what one rule reads.
type ruleWalker struct {
	*reads
	compiler *ast.Compiler
	// aliases holds each variable that stands for input.arguments, with the
	// expression that says so. The compiler makes one for a function's operand.
	aliases map[ast.Var]*ast.Expr
}

func (w *ruleWalker) findAlias(expr *ast.Expr) bool {
	if expr.IsEquality() && len(expr.With) == 0 && !expr.Negated {
		name, isVar := expr.Operand(0).Value.(ast.Var)
		ref, _ := expr.Operand(1).Value.(ast.Ref)
		if field, _ := stringAt(ref, 1); isVar && len(ref) == 2 && ref.HasPrefix(ast.InputRootRef) && field == "arguments" {
			w.aliases[name] = expr
		}
	}
	return false
}

func (w *ruleWalker) walk(node any) { ast.NewGenericVisitor(w.visit).Walk(node) }

// visit reports whether it has dealt with all that is below the node.
func (w *ruleWalker) visit(node any) bool {
	switch node := node.(type) {
	case *ast.With:
		// Under "with" the built-in rules are evaluated afresh, grants included.
		w.input(nil)
		w.follow(w.compiler, ruleRef(grantsRule))
	case *ast.Expr:
		return len(node.With) == 0 && (w.isAlias(node) || w.objectGet(node))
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

func (w *ruleWalker) isAlias(expr *ast.Expr) bool {
	if !expr.IsEquality() {
		return false
	}
	name, _ := expr.Operand(0).Value.(ast.Var)
	return w.aliases[name] == expr
}

// objectGet reads object.get(input.arguments, key, …) as input.arguments[key].
func (w *ruleWalker) objectGet(expr *ast.Expr) bool {
	if !expr.IsCall() || !expr.Operator().Equal(ast.ObjectGet.Ref()) {
		return false
	}
	if name, _ := expr.Operand(0).Value.(ast.Var); w.aliases[name] == nil {
		return false
	}
	path := ast.Ref{expr.Operand(1)}
	if keys, ok := expr.Operand(1).Value.(*ast.Array); ok {
		path = nil
		keys.Foreach(func(key *ast.Term) { path = append(path, key) })
	}
	w.argument(path)
	for _, operand := range expr.Operands()[1:] {
		w.walk(operand)
	}
	return true
}

func (w *ruleWalker) ref(ref ast.Ref) {
	head, isVar := ref[0].Value.(ast.Var)
	switch {
	case !isVar:
		w.walk(ref[0])
	case ref.HasPrefix(ast.InputRootRef):
		w.input(ref[1:])
	case ref.HasPrefix(ast.DefaultRootRef):
		w.follow(w.compiler, ref)
	case w.aliases[head] != nil:
		w.argument(ref[1:])
	}
	w.changing = w.changing || isChanging(ref.String())
}

func isChanging(function string) bool {
	builtin := ast.BuiltinMap[function]
	// OPA does not mark these, but they check a certificate against the clock.
	return builtin != nil && (builtin.Nondeterministic || strings.HasPrefix(function, ast.CryptoX509ParseAndVerifyCertificates.Name))
}

func stringAt(ref ast.Ref, i int) (string, bool) {
	if i >= len(ref) {
		return "", false
	}
	text, ok := ref[i].Value.(ast.String)
	return string(text), ok
}
