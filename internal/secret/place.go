package secret

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

type origin int

const (
	fromText origin = iota
	fromLiteral
	fromEnv
	fromFile
)

// place is where a secret is kept.
type place struct {
	origin origin
	name   string // the variable or the path
	given  Value  // for Literal and Text
}

func (p place) equal(other place) bool {
	return p.origin == other.origin && p.name == other.name && p.given.equal(other.given)
}

func (p place) read() (text string, err error) {
	switch p.origin {
	case fromEnv:
		var set bool
		if text, set = os.LookupEnv(p.name); !set {
			return "", errors.New("the variable is not set")
		}
		text = dropNewline(text)
	case fromFile:
		if text, err = readFile(p.name); err != nil {
			return "", err
		}
		text = dropNewline(text)
	default:
		text = p.given.Reveal()
	}
	if strings.TrimSpace(text) == "" {
		return "", errors.New("it is empty")
	}
	if len(text) > MaxBytes {
		return "", fmt.Errorf("it is larger than %d KiB", MaxBytes>>10)
	}
	return text, nil
}

func dropNewline(text string) string {
	if line, ok := strings.CutSuffix(text, "\n"); ok {
		return strings.TrimSuffix(line, "\r")
	}
	return text
}

// readFile opens the path anew each time and compares no timestamps, so it
// sees a swapped symlink and a rewrite within one clock tick alike.
func readFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text := transform.NewReader(f, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(text, MaxBytes+int64(len("\r\n"))+1))
	return string(data), err
}
