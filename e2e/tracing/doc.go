// Package tracing tests toolgate's traces in a real Jaeger, through its query API.
package tracing
