// Package clients tests toolgate with real MCP clients, in both eras of the protocol.
package clients
