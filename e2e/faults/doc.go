// Package faults breaks each part of the split deployment under a mixed load,
// and floods the gateway with large messages.
package faults
