package rawjson

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Next returns the offset of the first token at or after at, past any space,
// comma or colon.
func Next(valid []byte, at int) int {
	for valid[at] <= ' ' || valid[at] == ',' || valid[at] == ':' {
		at++
	}
	return at
}

// End returns the offset just past the value that starts at at.
func End(valid []byte, at int) int {
	switch valid[at] {
	case '"':
		return stringEnd(valid, at)
	case '{', '[':
		return containerEnd(valid, at)
	}
	for at < len(valid) && valid[at] > ' ' && valid[at] != ',' && valid[at] != '}' && valid[at] != ']' {
		at++
	}
	return at
}

// ones has the lowest bit of each of a word's eight bytes.
const ones = 0x0101010101010101

// containerEnd crosses an object or an array a word at a time: most of reading
// raw JSON is passing over what is not wanted.
func containerEnd(src []byte, at int) int {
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

func stringEnd(valid []byte, at int) int {
	// Short strings, and JSON inside a string, have a quote every few bytes:
	// there a loop beats the set-up cost of IndexByte.
	const shortRun = 24
	at++
	for {
		for run := 0; run < shortRun; run++ {
			switch valid[at] {
			case '"':
				return at + 1
			case '\\':
				at++
				run = 0
			}
			at++
		}
		quote := at + bytes.IndexByte(valid[at:], '"')
		// Go back to the first of the backslashes before it, where the loop
		// can tell whether they escape it.
		for quote > at && valid[quote-1] == '\\' {
			quote--
		}
		at = quote
	}
}
