// Package processes tests stdio servers and servers of the old HTTP+SSE transport.
package processes
