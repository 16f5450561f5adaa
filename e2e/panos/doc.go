// Package panos runs examples/panos with the real PAN-OS server and a mock of the firewall.
package panos
