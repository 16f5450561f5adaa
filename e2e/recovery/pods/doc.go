// Package pods tests a server whose name has several addresses. It runs the
// gateway in the test process, whose resolver it replaces.
package pods
