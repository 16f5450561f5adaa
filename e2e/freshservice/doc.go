// Package freshservice runs examples/freshservice in front of the real
// Freshservice MCP server, whose API is a mock on loopback.
package freshservice
