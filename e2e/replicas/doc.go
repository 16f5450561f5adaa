// Package replicas tests that two gateways, each behind real Envoy, behave as one on a real Valkey.
package replicas
