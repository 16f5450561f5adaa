// Package helm tests the chart and the sidecar example on a real Kubernetes API server.
package helm
