// Package cli tests toolgate's commands as an operator runs them.
package cli
