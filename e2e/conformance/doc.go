// Package conformance runs the official MCP conformance suite against a server
// directly and through toolgate, and compares the results. Its tests need the
// build tag heavy.
package conformance
