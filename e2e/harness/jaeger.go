package harness

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// Parent is a caller's span.
type Parent struct{ Trace, Span string }

// NewParent returns a span in a new trace.
func NewParent() Parent {
	var id [24]byte
	_, _ = rand.Read(id[:]) // It never fails.
	id[0] |= 0x10           // Jaeger drops an id's leading zeros.
	return Parent{hex.EncodeToString(id[:16]), hex.EncodeToString(id[16:])}
}

// String returns the span as a sampled traceparent.
func (p Parent) String() string { return "00-" + p.Trace + "-" + p.Span + "-01" }

// Header returns the span as a header for a Client.
func (p Parent) Header() string { return "traceparent: " + p.String() }

// Span is a span as Jaeger's query API shows it.
type Span struct {
	ID, Name, Service string
	// Parent is the id of its parent in the same trace, if any.
	Parent string
	// Links are the ids of the other traces that it refers to.
	Links []string
	// Tags holds its attributes as text.
	Tags Fields
}

// Want fails the test for each of the tags that the span lacks.
func (s Span) Want(t testing.TB, tags Fields) {
	t.Helper()
	for key, want := range tags {
		if s.Tags[key] != want {
			t.Errorf("%s of span %q is %.300q, want %.300q, in %.200v", key, s.Name, s.Tags[key], want, s.Tags)
		}
	}
}

// Trace holds the spans of one trace.
type Trace struct {
	ID    string
	Spans []Span
	// Raw is all that Jaeger holds of it.
	Raw string
}

// Find returns the spans of a service that are of a kind, such as "server" or "client".
func (tr Trace) Find(service, kind string) []Span {
	return slices.DeleteFunc(slices.Clone(tr.Spans), func(s Span) bool { return s.Service != service || s.Tags["span.kind"] != kind })
}

// Descends reports whether a chain of parents leads from s to the span with this id.
func (tr Trace) Descends(s Span, ancestor string) bool {
	i := slices.IndexFunc(tr.Spans, func(p Span) bool { return p.ID == s.Parent && p.ID != s.ID })
	return s.Parent == ancestor || i >= 0 && tr.Descends(tr.Spans[i], ancestor)
}

// Traces reads from Jaeger's query API.
type Traces struct {
	t    testing.TB
	base string
}

// NewTraces returns a reader of the Jaeger whose query API has this base URL.
func NewTraces(t testing.TB, base string) Traces { return Traces{t, base} }

// Search returns the traces so far in which a span of the service has all these tags.
func (j Traces) Search(service string, tags Fields) []Trace {
	j.t.Helper()
	query := url.Values{"service": {service}, "limit": {"1000"}, "start": {fmt.Sprint(time.Now().Add(-time.Hour).UnixMicro())}}
	if len(tags) > 0 {
		encoded, err := json.Marshal(tags)
		Must(j.t, err)
		query.Set("tags", string(encoded))
	}
	return j.get("/api/traces?" + query.Encode())
}

// AwaitSearch waits until Search finds something.
func (j Traces) AwaitSearch(service string, tags Fields) (found []Trace) {
	j.t.Helper()
	Eventually(j.t, fmt.Sprintf("a span of %s has %v", service, tags), func() bool {
		found = j.Search(service, tags)
		return len(found) > 0
	})
	return found
}

// Await waits until the trace has spans of all these services, and returns it.
func (j Traces) Await(id string, services ...string) (trace Trace) {
	j.t.Helper()
	for _, service := range services {
		Eventually(j.t, "trace "+id+" has a span of "+service, func() bool {
			for _, found := range j.get("/api/traces/" + id) {
				trace = found
			}
			return slices.ContainsFunc(trace.Spans, func(s Span) bool { return s.Service == service })
		})
	}
	return trace
}

func (j Traces) get(path string) (traces []Trace) {
	j.t.Helper()
	status, body := fetch(j.t, j.base+path)
	if status != http.StatusOK && status != http.StatusNotFound {
		j.t.Fatalf("Jaeger answered %s with HTTP %d %.600s", path, status, body)
	}
	for _, data := range gjson.Get(body, "data").Array() {
		trace := Trace{ID: data.Get("traceID").Str, Raw: data.Raw}
		for _, span := range data.Get("spans").Array() {
			trace.Spans = append(trace.Spans, parseSpan(data, span))
		}
		traces = append(traces, trace)
	}
	return traces
}

func parseSpan(trace, span gjson.Result) Span {
	s := Span{
		ID: span.Get("spanID").Str, Name: span.Get("operationName").Str, Tags: Fields{},
		Service: trace.Get("processes." + span.Get("processID").Str + ".serviceName").Str,
	}
	for _, tag := range span.Get("tags").Array() {
		s.Tags[tag.Get("key").Str] = tag.Get("value").String()
	}
	for _, ref := range span.Get("references").Array() {
		if id := ref.Get("traceID").Str; id != trace.Get("traceID").Str {
			s.Links = append(s.Links, id)
		} else if ref.Get("refType").Str == "CHILD_OF" {
			s.Parent = ref.Get("spanID").Str
		}
	}
	return s
}
