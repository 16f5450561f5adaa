// Package policies owns the built-in Rego, which it embeds in the binary.
package policies

import "embed"

// Builtin holds the built-in rules, without their tests.
//
//go:embed toolgate/toolgate.rego toolgate_builtin/caller.rego toolgate_builtin/required.rego
var Builtin embed.FS
