// Package e2e owns the black-box tests of the built binary, one file for each
// kind of fault. Most run twice: through real Envoy (up) and without it (serve).
package e2e
