// Package initial tests toolgate init, from a live server to a running gateway.
package initial
