// Package scaling tests servers that sleep on a real Kubernetes API server, with the rights that the chart gives.
package scaling
