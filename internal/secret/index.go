package secret

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// gramBytes is the size of one sample of the text.
	gramBytes = MinScrubBytes
	// maxStride bounds the gap between samples, and so the index's size.
	maxStride = 32
)

// span is the range of bytes that spells a secret.
type span struct{ start, end int }

// anchor is a place in a needle.
type anchor struct {
	needle string
	offset int
}

// index finds any number of needles in two passes. One samples the text at a
// stride short enough to land in every needle that is written plainly. The
// other visits each backslash, for needles that are written with escapes.
type index struct {
	stride int
	filter [1 << 16]bool // by hash of a sample: whether grams may hold it
	grams  map[uint32][]anchor
	// ascii and wide hold, by character, the places where a needle's first
	// escape could stand.
	ascii [utf8.RuneSelf][]anchor
	wide  map[rune][]anchor
	// inert marks the letters whose escape, such as \n, is in no needle.
	inert [256]bool
}

func newIndex(needles []string) *index {
	x := &index{stride: maxStride, grams: map[uint32][]anchor{}, wide: map[rune][]anchor{}}
	for _, needle := range needles {
		x.stride = min(x.stride, len(needle)-gramBytes+1)
	}
	for _, needle := range needles {
		for offset := range x.stride {
			gram := binary.LittleEndian.Uint32([]byte(needle[offset : offset+gramBytes]))
			x.filter[hash(gram)] = true
			x.grams[gram] = append(x.grams[gram], anchor{needle, offset})
		}
		for offset, r := range needle {
			if r < utf8.RuneSelf {
				x.ascii[r] = append(x.ascii[r], anchor{needle, offset})
			} else {
				x.wide[r] = append(x.wide[r], anchor{needle, offset})
			}
			if r == '"' || r == '\\' {
				break // JSON must escape it, so the first escape is no later
			}
		}
	}
	for i, letter := range []byte(`"/bfnrt`) {
		x.inert[letter] = len(x.ascii["\"/\b\f\n\r\t"[i]]) == 0
	}
	return x
}

func hash(gram uint32) uint16 { return uint16(gram * 0x9E3779B1 >> 16) }

// find returns the matches in order. Those that overlap are joined, so no tail
// of a long secret is left behind by a shorter one.
func (x *index) find(raw []byte, isJSON bool) []span {
	found := x.findEscaped(x.findPlain(raw, isJSON), raw, isJSON)
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	joined := found[:0]
	for _, match := range found {
		joined = join(joined, match)
	}
	return joined
}

func join(found []span, match span) []span {
	if n := len(found) - 1; n >= 0 && match.start < found[n].end && found[n].start < match.end {
		found[n] = span{min(found[n].start, match.start), max(found[n].end, match.end)}
		return found
	}
	return append(found, match)
}

func (x *index) findPlain(raw []byte, isJSON bool) (found []span) {
	for at := 0; at+gramBytes <= len(raw); at += x.stride {
		gram := binary.LittleEndian.Uint32(raw[at:])
		if !x.filter[hash(gram)] {
			continue
		}
		for _, a := range x.grams[gram] {
			start := at - a.offset
			if standsAt(raw, start, a.needle) && (!isJSON || fitsJSON(raw, start, a.needle)) {
				found = join(found, span{start, start + len(a.needle)})
			}
		}
	}
	return found
}

func (x *index) findEscaped(found []span, raw []byte, isJSON bool) []span {
	// Where each layer's last escape ends: no match in that layer starts inside it.
	var escapeEnd [maxEscapeDepth + 1]int
	for at := 0; ; {
		if at = x.nextEscape(raw, at); at < 0 {
			return found
		}
		deepest := 1
		for deepest < maxEscapeDepth && at >= escapeEnd[deepest+1] {
			deepest++
		}
		// An escaped backslash may open an escape of JSON inside the string.
		for depth, r := 1, '\\'; r == '\\' && depth <= deepest; depth++ {
			var next int
			if r, next = unescape(raw, at, depth); r != noRune {
				escapeEnd[depth] = next
				found = x.matchEscape(found, raw, at, r, deepest, isJSON)
			}
		}
		at = max(escapeEnd[1], at+1)
	}
}

// nextEscape returns the offset of the next escape that could be part of a
// needle, or -1.
func (x *index) nextEscape(raw []byte, at int) int {
	// JSON inside a string has an escape every few bytes, too close for IndexByte to pay.
	const near = 32
	for {
		for limit := min(at+near, len(raw)-1); at < limit; at++ {
			if raw[at] == '\\' {
				if !x.inert[raw[at+1]] {
					return at
				}
				at++
			}
		}
		gap := bytes.IndexByte(raw[at:], '\\')
		if at += gap; gap < 0 || at == len(raw)-1 {
			return -1
		}
	}
}

// matchEscape adds the needles whose first escape is the one for r at raw[at].
func (x *index) matchEscape(found []span, raw []byte, at int, r rune, deepest int, isJSON bool) []span {
	var anchors []anchor
	if r >= utf8.RuneSelf {
		anchors = x.wide[r]
	} else {
		anchors = x.ascii[r]
	}
	for _, a := range anchors {
		start, head := at-a.offset, a.needle[:a.offset]
		if !standsAt(raw, start, head) {
			continue
		}
		for depth := 1; depth <= deepest; depth++ {
			if end, ok := spells(raw, at, depth, a.needle[a.offset:]); ok && (!isJSON || fitsJSON(raw, start, head)) {
				found = join(found, span{start, end})
			}
		}
	}
	return found
}

func standsAt(raw []byte, start int, text string) bool {
	return start >= 0 && start+len(text) <= len(raw) && string(raw[start:start+len(text)]) == text
}

// fitsJSON reports whether the text at raw[start] means what it shows: it
// splits no character or escape, and does not run out of its string.
func fitsJSON(raw []byte, start int, text string) bool {
	return !strings.ContainsAny(text, `"\`) && utf8.ValidString(text) && !insideEscape(raw, start)
}
