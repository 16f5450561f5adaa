package lean

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"toolgate/internal/rawjson"
)

// maxReferences bounds the $refs followed in one schema, which may go round.
const maxReferences = 64

// walker visits the schemas that apply to the arguments as a whole.
type walker struct {
	root     rawjson.Value
	followed int
}

// rewrite passes schema and each of those within it through edit. A $ref gives
// way to a copy of its target, which may describe other values too.
func (w *walker) rewrite(schema rawjson.Value, edit func(rawjson.Value) rawjson.Value) rawjson.Value {
	if schema.Kind() != rawjson.Object {
		return schema
	}
	if target := w.resolve(schema.Get("$ref").Text()); target.Kind() == rawjson.Object {
		return w.rewrite(merge(schema.Without("$ref"), target), edit)
	}
	for key, value := range schema.Members() {
		switch name := key.Text(); name {
		case "allOf", "anyOf", "oneOf":
			var branches []rawjson.Value
			for branch := range value.Elements() {
				branches = append(branches, w.rewrite(branch, edit))
			}
			schema = schema.With(name, rawjson.List(branches...))
		case "if", "then", "else":
			schema = schema.With(name, w.rewrite(value, edit))
		case "dependentSchemas", "dependencies":
			for property, branch := range value.Members() {
				schema = schema.WithAt([]string{name, property.Text()}, w.rewrite(branch, edit))
			}
		}
	}
	return edit(schema)
}

// resolve follows a JSON pointer into the schema itself.
func (w *walker) resolve(reference string) rawjson.Value {
	pointer, local := strings.CutPrefix(reference, "#/")
	pointer, err := url.PathUnescape(pointer)
	if !local || err != nil || w.followed == maxReferences {
		return nil
	}
	w.followed++
	target := w.root
	for token := range strings.SplitSeq(pointer, "/") {
		target = target.Get(strings.ReplaceAll(strings.ReplaceAll(token, "~1", "/"), "~0", "~"))
	}
	return target.Without("$id", "$anchor")
}

// merge returns a schema that demands both. It is flat where it can be, since
// some model APIs refuse an allOf at the root.
func merge(schema, target rawjson.Value) rawjson.Value {
	flat := schema
	for key, value := range target.Members() {
		switch own := schema.Get(key.Text()); {
		case own == nil:
			flat = flat.With(key.Text(), value)
		case !bytes.Equal(own, value) && !key.Is("title") && !key.Is("description"):
			return schema.With("allOf", rawjson.List(append(slices.Collect(schema.Get("allOf").Elements()), target)...))
		}
	}
	return flat
}

// ownNames are the parameters that a tool declares.
type ownNames struct {
	names    []string
	patterns []*regexp.Regexp
}

func namesIn(input rawjson.Value) (own ownNames) {
	(&walker{root: input}).rewrite(input, func(schema rawjson.Value) rawjson.Value {
		for name := range schema.Get("properties").Members() {
			own.names = append(own.names, name.Text())
		}
		for name := range schema.Get("required").Elements() {
			own.names = append(own.names, name.Text())
		}
		for source := range schema.Get("patternProperties").Members() {
			if pattern, err := regexp.Compile(source.Text()); err == nil {
				own.patterns = append(own.patterns, pattern)
			}
		}
		return schema
	})
	return own
}

func (o ownNames) has(name string) bool {
	return slices.ContainsFunc(o.names, func(own string) bool { return strings.EqualFold(own, name) }) ||
		slices.ContainsFunc(o.patterns, func(own *regexp.Regexp) bool { return own.MatchString(name) })
}

// inputSchema declares the parameters, and loosens whatever would refuse them.
func inputSchema(input rawjson.Value, gained []parameter) rawjson.Value {
	if input.Kind() != rawjson.Object {
		input = rawjson.Value(`{"type":"object"}`)
	}
	input = (&walker{root: input}).rewrite(input, func(schema rawjson.Value) rawjson.Value { return admit(schema, gained) })
	for _, parameter := range gained {
		input = input.WithAt([]string{"properties", parameter.name}, rawjson.Value(parameter.schema))
	}
	return input
}

func admit(schema rawjson.Value, gained []parameter) rawjson.Value {
	closed := schema.Get("additionalProperties") != nil || schema.Get("unevaluatedProperties") != nil
	var names []rawjson.Value
	for _, parameter := range gained {
		names = append(names, rawjson.Quote(parameter.name))
		if closed {
			schema = schema.WithAt([]string{"properties", parameter.name}, rawjson.Value("{}"))
		}
	}
	if rule := schema.Get("propertyNames"); rule != nil {
		schema = schema.With("propertyNames", rawjson.Of("anyOf", rawjson.List(rule, rawjson.Of("enum", rawjson.List(names...)))))
	}
	if most, ok := schema.Get("maxProperties").Int(); ok {
		schema = schema.With("maxProperties", rawjson.Int(most+int64(len(gained))))
	}
	return schema
}

// outputSchema describes the envelope and demands nothing of it: a single
// object has none, and may use the same names for anything.
func outputSchema(own rawjson.Value, table, whole bool) rawjson.Value {
	var members rawjson.Value
	describe := func(name, words string) {
		members = members.With(name, rawjson.Of("description", rawjson.Quote(words)))
	}
	if !whole {
		describe("total", "Matches before paging")
		describe("next_offset", "The next page's offset; absent on the last")
	}
	describe("count", "Items here")
	if table {
		describe("columns", "Field names")
		describe("rows", "One per item")
	} else {
		describe("items", "The list")
	}
	describe("rest", "What stood beside the list")
	describe("more_fields", "Fields left out")
	var schema rawjson.Value
	// From 2026-07-28 a result need not be an object, and may pass untouched.
	if own.Get("type").Is("object") {
		schema = rawjson.Of("type", rawjson.Quote("object"))
	}
	return schema.With("description", rawjson.Quote("A list comes in this envelope, anything else bare")).With("properties", members)
}
