package propose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gobwas/glob"

	"toolgate/internal/access"
)

// longestName keeps a glob within the config's limit when every byte is escaped.
const longestName = 330

// guards keep the globs from opening a dangerous name that the server adds later.
var guards = []string{
	"*[Ss]ecret*", "*[Pp]assw*", "*[Cc]redential*", "*[Tt]oken*", "*_{key,keys,env,raw,sql}", "*_{and,or,then}_*", "*{And,Or,Then}[A-Z]*",
}

// entry is one item of a config's tools, prompts or resources.
type entry struct {
	match   []string
	mode    access.Mode
	comment string
}

// literal returns the glob that matches only text.
func literal(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == ' ': // The config trims spaces, and refuses one after a comma.
			out.WriteString("[ ]")
		case strings.ContainsRune(`*?[]{}\`, r):
			out.WriteString(`\` + string(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// writable returns the start of name that a config can spell out.
func writable(name string) string {
	for i, r := range name {
		if i >= longestName || r == utf8.RuneError || !strconv.IsPrint(r) {
			return name[:i]
		}
	}
	return name
}

// settle sorts the guesses and keeps the highest for each name. A name that
// cannot be written cannot be reviewed, so it needs admin.
func settle(guesses []Guess) []Guess {
	guesses = slices.DeleteFunc(slices.Clone(guesses), func(g Guess) bool { return g.Name == "" })
	for i, g := range guesses {
		if writable(g.Name) != g.Name {
			guesses[i] = admin(g.Name, "unsure: the name is very long or holds invisible characters")
		}
	}
	slices.SortStableFunc(guesses, func(a, b Guess) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(b.Mode, a.Mode)) })
	return slices.CompactFunc(guesses, func(a, b Guess) bool { return a.Name == b.Name })
}

// plan builds entries, and follows the mode that they give each name so far.
type plan struct {
	guesses []Guess
	given   map[string]access.Mode
	entries []entry
}

// entriesFor returns globs, then the exceptions to them, for settled guesses.
func entriesFor(guesses []Guess) ([]entry, error) {
	p := plan{guesses: guesses, given: map[string]access.Mode{}}
	for _, e := range p.globs() {
		if err := p.add(e); err != nil {
			return nil, err
		}
	}
	var odd entry
	for _, g := range guesses {
		if start := writable(g.Name); start != g.Name && cmp.Or(p.given[g.Name], access.Admin) != access.Admin {
			odd = entry{append(odd.match, literal(start)+"*"), access.Admin, g.Why}
		}
	}
	if err := p.add(odd); err != nil {
		return nil, err
	}
	return append(p.entries, p.exceptions()...), nil
}

func (p *plan) add(e entry) error {
	for _, pattern := range e.match {
		compiled, err := glob.Compile(pattern)
		if err != nil {
			return fmt.Errorf("cannot use the glob %+q: %w", pattern, err)
		}
		for _, g := range p.guesses {
			if compiled.Match(g.Name) {
				p.given[g.Name] = e.mode
			}
		}
	}
	if len(e.match) > 0 {
		p.entries = append(p.entries, e)
	}
	return nil
}

// globs returns the lowest mode first, so that the higher wins where two overlap.
func (p *plan) globs() (entries []entry) {
	for mode := access.Read; mode <= access.Admin; mode++ {
		sizes, chosen := map[string]int{}, map[string]bool{}
		for _, g := range p.guesses {
			if g.Mode == mode && g.family != "" {
				if sizes[g.family]++; sizes[g.family] >= g.quorum {
					chosen[g.family] = true
				}
			}
		}
		if len(chosen) > 0 {
			entries = append(entries, entry{match: slices.Sorted(maps.Keys(chosen)), mode: mode})
		}
	}
	if len(entries) > 0 && entries[0].mode < access.Admin {
		entries = append(entries, entry{guards, access.Admin, "Keeps the globs above from opening a risky name that appears later."})
	}
	return entries
}

// exceptions names what the globs miss or get wrong, and all that needs admin,
// which is what a reviewer most needs to see.
func (p *plan) exceptions() (entries []entry) {
	for _, g := range p.guesses {
		if writable(g.Name) != g.Name || g.Mode == p.given[g.Name] && g.Mode != access.Admin {
			continue
		}
		at := slices.IndexFunc(entries, func(e entry) bool { return e.mode == g.Mode && e.comment == g.Why })
		if at < 0 {
			at, entries = len(entries), append(entries, entry{mode: g.Mode, comment: g.Why})
		}
		entries[at].match = append(entries[at].match, literal(g.Name))
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.mode, b.mode), cmp.Compare(a.comment, b.comment)) })
	if len(entries) > 0 && len(p.entries) > 0 {
		entries[0].comment = strings.TrimSpace("Exceptions, by name.\n" + entries[0].comment)
	}
	return entries
}
