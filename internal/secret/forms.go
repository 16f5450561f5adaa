package secret

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var percentEscape = regexp.MustCompile(`%[0-9A-F]{2}`)

// parts returns the secret and the credentials inside it, which a server may
// echo without their scheme.
func parts(secret string) []string {
	secret = strings.TrimSpace(secret)
	found := []string{secret}
	scheme, credential, _ := strings.Cut(secret, " ")
	switch strings.ToLower(scheme) {
	case "bearer", "basic", "token", "apikey", "api-key", "ssws", "splunk", "dpop":
		secret = strings.TrimSpace(credential)
		found = append(found, secret)
	}
	// The scheme may be in the source's prefix, so try any value as Basic.
	if pair, err := base64.StdEncoding.DecodeString(secret); err == nil && printable(string(pair)) {
		if user, password, ok := strings.Cut(string(pair), ":"); ok {
			// Some APIs take the key as the user, with no password.
			found = append(found, string(pair), cmp.Or(password, user))
		}
	}
	return found
}

func printable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}

// spellings returns the encodings of a secret other than JSON's escapes.
func spellings(secret string) []string {
	found := []string{secret}
	query := url.QueryEscape(secret)
	strict := strings.ReplaceAll(query, "+", "%20")
	// Python's quote leaves slashes alone.
	for _, escaped := range []string{query, strict, strings.ReplaceAll(strict, "%2F", "/"), url.PathEscape(secret)} {
		found = append(found, escaped, percentEscape.ReplaceAllStringFunc(escaped, strings.ToLower))
	}
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		padded := encoding.EncodeToString([]byte(secret))
		found = append(found, padded, strings.TrimRight(padded, "="))
		// A server may send the secret as a Basic user. At this length the colon after it changes the last character.
		if len(secret)%3 == 1 {
			found = append(found, encoding.EncodeToString([]byte(secret + ":"))[:len(padded)-2])
		}
		// Or as a Basic password, at any offset. These are the characters that the secret alone decides.
		const shortest, longest = 12, 256
		for offset := 0; offset < 3 && len(secret) >= shortest && len(secret) <= longest; offset++ {
			shifted := encoding.EncodeToString(append(make([]byte, offset), secret...))
			found = append(found, shifted[(8*offset+5)/6:8*(offset+len(secret))/6])
		}
	}
	return found
}
