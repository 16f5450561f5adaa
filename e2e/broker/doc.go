// Package broker tests the five tools that stand in for a server's own.
package broker
