package harness

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
)

// Metrics reads the Prometheus metrics of an admin port.
type Metrics struct {
	// Addr is the value for the config's admin key.
	Addr string

	t testing.TB
}

// NewMetrics picks an admin port.
func NewMetrics(t testing.TB) Metrics { return Metrics{FreeAddr(t), t} }

// Config returns the line of config that opens the port.
func (m Metrics) Config() string { return "admin: " + m.Addr + "\n" }

// Text returns the page /metrics.
func (m Metrics) Text() string {
	m.t.Helper()
	status, body := fetch(m.t, "http://"+m.Addr+"/metrics")
	if status != http.StatusOK {
		m.t.Fatalf("/metrics answered HTTP %d %.600s", status, body)
	}
	return body
}

// Value sums the series of this name that have these labels. A label that is
// wanted as "" may be absent.
func (m Metrics) Value(name string, labels Fields) (sum float64) {
	m.t.Helper()
	for line := range strings.Lines(m.Text()) {
		cut := strings.LastIndexByte(line, ' ')
		series, pairs, _ := strings.Cut(line[:max(cut, 0)], "{")
		if series == name && hasLabels(","+pairs, labels) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64)
			Must(m.t, err)
			sum += value
		}
	}
	return sum
}

// Want waits until Value reaches want, and fails the test if it is then more.
func (m Metrics) Want(name string, labels Fields, want float64) {
	m.t.Helper()
	if got := m.Await(name, labels, want); got != want {
		m.t.Errorf("%s %v is %v, want %v", name, labels, got, want)
	}
}

// Await waits until Value is at least least, and returns it.
func (m Metrics) Await(name string, labels Fields, least float64) (got float64) {
	m.t.Helper()
	Eventually(m.t, fmt.Sprintf("%s %v reaches %v", name, labels, least), func() bool {
		got = m.Value(name, labels)
		return got >= least
	})
	return got
}

func hasLabels(pairs string, labels Fields) bool {
	for name, want := range labels {
		_, rest, _ := strings.Cut(pairs, ","+name+`="`)
		if got, _, _ := strings.Cut(rest, `"`); got != want {
			return false
		}
	}
	return true
}

func fetch(t testing.TB, url string) (status int, body string) {
	t.Helper()
	client := &http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.Get(url)
	Must(t, err)
	defer func() { _ = resp.Body.Close() }()
	data, err := io.ReadAll(resp.Body)
	Must(t, err)
	return resp.StatusCode, string(data)
}
