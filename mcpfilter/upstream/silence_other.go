//go:build !linux

package upstream

import "syscall"

func limitSilence(string, string, syscall.RawConn) error { return nil }
