// Package composites tests the tools that toolgate makes of calls to others.
package composites
