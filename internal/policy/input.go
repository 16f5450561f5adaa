package policy

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/tidwall/gjson"

	"toolgate/internal/access"
	"toolgate/internal/identity"
)

const (
	// maxDigits bounds the length of a number and its exponent. Rego's
	// arithmetic is exact, and cannot be interrupted within one operation.
	maxDigits = 1000
	// maxValues bounds the JSON values handed to Rego at once, each of which
	// takes far more memory than its text.
	maxValues = 500_000
)

var (
	errNumber = fmt.Errorf("a number is too long for the policy to check: its length and exponent may each be %d at most", maxDigits)
	errValues = fmt.Errorf("the arguments are too large for the policy to check: they may hold %d values at most", maxValues)
)

// inputTerm builds Rego's input. A nil caller or arguments is left out.
func inputTerm(q Question, caller, arguments *ast.Term) *ast.Term {
	items := append(make([][2]*ast.Term, 0, 5),
		item("server", ast.InternedTerm(q.Server)),
		item("kind", ast.InternedTerm(string(q.Kind))),
		item("name", ast.StringTerm(q.Name)))
	if caller != nil {
		items = append(items, item("caller", caller))
	}
	if arguments != nil {
		items = append(items, item("arguments", arguments))
	}
	return ast.ObjectTerm(items...)
}

func item(name string, value *ast.Term) [2]*ast.Term {
	return ast.Item(ast.InternedTerm(name), value)
}

func (e *Engine) callerTerm(caller *identity.Caller) (*ast.Term, error) {
	key := subject{tokenID: caller.TokenID}
	if term, ok := e.callers.get(key); ok {
		return term, nil
	}
	var c converter
	claims := ast.ObjectTerm()
	if caller.Claims.Kind() == '{' {
		var err error
		if claims, err = c.convert(string(caller.Claims)); err != nil {
			return nil, fmt.Errorf("the caller's claims: %w", err)
		}
	}
	items := [][2]*ast.Term{
		item("subject", ast.StringTerm(caller.Subject)),
		item("issuer", ast.StringTerm(caller.Issuer)),
		item("groups", stringsTerm(caller.Groups)),
		item("scopes", stringsTerm(caller.Scopes)),
		item("claims", claims),
	}
	if caller.Mode != access.None {
		items = append(items, item("mode", modeTerm(caller.Mode)))
	}
	term := ast.ObjectTerm(items...)
	if key.tokenID != "" {
		values := 2 * (len(items) + len(caller.Groups) + len(caller.Scopes) + c.values)
		e.callers.put(key, term, len(caller.Claims)+values*termBytes)
	}
	return term, nil
}

func stringsTerm(texts []string) *ast.Term {
	terms := make([]*ast.Term, len(texts))
	for i, text := range texts {
		terms[i] = ast.StringTerm(text)
	}
	return ast.ArrayTerm(terms...)
}

// converter turns valid JSON into Rego values, and keeps every digit.
type converter struct {
	// budget may be nil for a text whose size is small.
	budget *budget
	// spellings lists the member names that the rules use, by their folded form.
	spellings map[string][]string
	// respell replaces a name by those spellings.
	respell bool
	// misspelled reports that respell would change, or has changed, a name.
	misspelled bool
	values     int
	err        error
}

func (c *converter) convert(text string) (*ast.Term, error) {
	term := c.value(gjson.Parse(text))
	return term, c.err
}

func (c *converter) value(v gjson.Result) *ast.Term {
	if c.values++; c.values > maxValues {
		c.err = errValues
	} else if c.budget != nil && len(v.Raw) > maxKeyBytes {
		c.err = c.budget.err()
	}
	switch {
	case c.err != nil || v.Type == gjson.Null:
		return ast.NullTerm()
	case v.Type == gjson.String:
		return ast.StringTerm(v.Str)
	case v.Type == gjson.Number:
		return c.number(v.Raw)
	case v.IsObject():
		return c.object(v)
	case v.IsArray():
		return c.array(v)
	}
	return ast.InternedTerm(v.Bool())
}

func (c *converter) number(text string) *ast.Term {
	var exponent int
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		exponent, _ = strconv.Atoi(text[at+1:]) // Out of range, it gives the nearest int.
	}
	if len(text) > maxDigits || exponent > maxDigits || exponent < -maxDigits {
		c.err = errNumber
		return ast.NullTerm()
	}
	return ast.NewTerm(ast.Number(text))
}

func (c *converter) array(v gjson.Result) *ast.Term {
	var terms []*ast.Term
	v.ForEach(func(_, element gjson.Result) bool {
		terms = append(terms, c.value(element))
		return c.err == nil
	})
	return ast.ArrayTerm(terms...)
}

func (c *converter) object(v gjson.Result) *ast.Term {
	var items [][2]*ast.Term
	v.ForEach(func(name, member gjson.Result) bool {
		value := c.value(member)
		spellings := c.spellings[fold(name.Str)]
		differs := len(spellings) > 1 || len(spellings) == 1 && spellings[0] != name.Str
		c.misspelled = c.misspelled || differs
		if !differs || !c.respell {
			spellings = []string{name.Str}
		}
		for _, spelling := range spellings {
			items = append(items, item(spelling, value))
		}
		return c.err == nil
	})
	return ast.ObjectTerm(items...)
}

// fold maps names that differ only in case to one form.
func fold(name string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, name)
}
