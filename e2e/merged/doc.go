// Package merged tests /mcp, where all the servers that a caller may use appear as one.
package merged
