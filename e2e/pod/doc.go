// Package pod runs the Pods of the Helm chart and of the sidecar example as local
// processes, so that the manifests and the binary cannot drift apart. Its tests
// need Helm and Envoy, and carry the build tag heavy.
package pod
