// Package credentials tests the OAuth tokens that toolgate gets for a server,
// against a scripted token endpoint.
package credentials
