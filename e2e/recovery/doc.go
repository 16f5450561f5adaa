// Package recovery tests sessions that a server loses, and servers that are down.
package recovery
