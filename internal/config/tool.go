package config

import (
	"sync"
	"sync/atomic"

	"toolgate/internal/access"
)

// Tool is what the matching entries of tools come to for one tool.
type Tool struct {
	// Mode is None if no entry gives one. The policy works it out for itself.
	Mode access.Mode
}

// toolMemo spares each call the globs. The names are a caller's, so it is capped.
type toolMemo struct {
	tools sync.Map
	count atomic.Int64
}

// Tool applies every matching entry, later over earlier, key by key.
func (s *Server) Tool(name string) *Tool {
	if known, ok := s.memo.tools.Load(name); ok {
		return known.(*Tool)
	}
	tool := &Tool{}
	for _, rule := range s.Rules[access.Tool] {
		if rule.Matches(name) {
			tool.apply(rule)
		}
	}
	const mostNames, longestName = 10_000, 256
	if len(name) <= longestName && s.memo.count.Add(1) <= mostNames {
		s.memo.tools.Store(name, tool)
	}
	return tool
}

func (t *Tool) apply(rule Rule) {
	if rule.Mode != access.None {
		t.Mode = rule.Mode
	}
}
