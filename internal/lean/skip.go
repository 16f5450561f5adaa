package lean

import (
	"encoding/binary"
	"math/bits"

	"toolgate/internal/rawjson"
)

// ones has the lowest bit of each of a word's eight bytes.
const ones = 0x0101010101010101

// skip is rawjson.End, but crosses objects and arrays a word at a time: most of
// leaning is passing over what is not wanted.
func skip(src []byte, at int) int {
	if src[at] != '{' && src[at] != '[' {
		return rawjson.End(src, at)
	}
	depth, inString := 1, uint64(0)
	for at++; ; {
		for ; at+8 <= len(src); at += 8 {
			word := binary.LittleEndian.Uint64(src[at : at+8])
			if x := word ^ ones*'\\'; (x-ones)&^x&(ones<<7) != 0 {
				break // A backslash may hide a quote.
			}
			// The product sums the quotes up to each byte: odd is inside a string.
			quoted := quotes(word)*ones ^ inString
			// Outside strings only brackets have bits 3, 4 and 6 set, and of
			// those only the closing ones have bit 2.
			brackets := word >> 3 & (word >> 4) & (word >> 6) & ones &^ quoted
			for ; brackets != 0; brackets &= brackets - 1 {
				bit := bits.TrailingZeros64(brackets)
				if depth += 1 - int(word>>bit>>1&2); depth == 0 {
					return at + bit/8 + 1
				}
			}
			inString = -(quoted >> 56 & 1)
		}
		for stop := at + 8; at < stop; at++ {
			switch c := src[at]; {
			case c == '\\':
				at++
			case c == '"':
				inString = ^inString
			case inString != 0:
			case c == '{' || c == '[':
				depth++
			case c == '}' || c == ']':
				if depth--; depth == 0 {
					return at + 1
				}
			}
		}
	}
}

// quotes sets the lowest bit of each byte that is a quote.
func quotes(word uint64) uint64 {
	const low = ones * 0x7f
	x := word ^ ones*'"'
	return ^(x&low + low | x) >> 7 & ones
}

// pair is a member of an object; its key is still quoted.
type pair struct {
	key, value rawjson.Value
	// elements are those of a value that is an array.
	elements []rawjson.Value
}

// members returns the members of an object that are not dropped.
func (w *writer) members(object rawjson.Value) (all []pair) {
	for at := rawjson.Next(object, 1); object[at] != '}'; at = rawjson.Next(object, at) {
		key, name, start := member(object, at)
		var held []rawjson.Value
		if object[start] == '[' {
			held, at = appendElements(nil, object, start)
		} else {
			at = skip(object, start)
		}
		if !w.drops(name, object[start]) {
			all = append(all, pair{key, object[start:at], held})
		}
	}
	return all
}

// appendElements appends the elements of the array at at, and returns its end.
func appendElements(all []rawjson.Value, src []byte, at int) ([]rawjson.Value, int) {
	for at = rawjson.Next(src, at+1); src[at] != ']'; {
		end := skip(src, at)
		all = append(all, src[at:end])
		at = rawjson.Next(src, end)
	}
	return all, at + 1
}
