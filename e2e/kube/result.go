package kube

import (
	"fmt"
	"strings"
	"testing"

	"toolgate/e2e/harness"
)

// Result is how a run of kubectl or helm ended.
type Result struct {
	Stdout, Stderr string
	Code           int

	t       testing.TB
	command string
}

// Err reports a failure, or a warning of Pod Security or of an unknown field,
// which leaves the exit code at 0.
func (r Result) Err() error {
	if r.Code == 0 && !strings.Contains(r.Stderr, "PodSecurity") && !strings.Contains(r.Stderr, "unknown field") {
		return nil
	}
	return fmt.Errorf("%s: exit code %d\n%s%s", r.command, r.Code, r.Stdout, r.Stderr)
}

// OK returns the standard output, and ends the test if Err reports anything.
func (r Result) OK() string {
	r.t.Helper()
	harness.Must(r.t, r.Err())
	return r.Stdout
}

// WantRefused fails the test unless the command failed with an error that holds cause.
func (r Result) WantRefused(cause string) {
	r.t.Helper()
	if r.Code == 0 || !strings.Contains(r.Stderr, cause) {
		r.t.Errorf("%s: exit code %d, want a failure that names %q\n%s", r.command, r.Code, cause, r.Stderr)
	}
}
