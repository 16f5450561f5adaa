package config

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
)

// digestOf hashes some members of a mapping, without their comments or layout.
func digestOf(present map[string]value, keys ...string) string {
	hash := sha256.New()
	for _, key := range keys {
		if member, ok := present[key]; ok {
			_, _ = io.WriteString(hash, key) // A hash takes every write.
			writeNode(hash, member.node)
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

func writeNode(w io.Writer, node *yaml.Node) {
	node = resolve(node)
	_, _ = fmt.Fprintf(w, "%d %d %q", node.Kind, len(node.Content), node.Value)
	for _, child := range node.Content {
		writeNode(w, child)
	}
}
