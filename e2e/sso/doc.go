// Package sso tests single sign-on against a scripted issuer.
package sso
