package rawjson

import "bytes"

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

func containerEnd(valid []byte, at int) int {
	for depth := 0; ; at++ {
		switch valid[at] {
		case '"':
			at = stringEnd(valid, at) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return at + 1
			}
		}
	}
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
