// Command toolgate puts authentication and policy in front of MCP servers.
// This package owns the flags and the wiring; the work is done elsewhere.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
)

// gcPercent trades memory for speed: the live heap is small and nearly all
// garbage dies with its call, so Go's default collects far too often.
const gcPercent = 400

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if err := newRoot().ExecuteContext(untilSignal()); err != nil {
		fmt.Fprintln(os.Stderr, "toolgate:", err)
		os.Exit(1)
	}
}

// untilSignal returns a context that the first SIGINT or SIGTERM ends. The
// second ends the process, for whoever will not wait for calls in flight.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel()
		<-signals
		fmt.Fprintln(os.Stderr, "toolgate: second signal: stopping without waiting for calls in flight")
		os.Exit(1)
	}()
	return ctx
}
