// Command hopring runs a redirect tier, and manages and load-tests one.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // the image, like many a small system, has no time zones of its own
)

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks for a clean end. A second one kills.
	context.AfterFunc(ctx, stop)
	return execute(ctx, os.Args[1:])
}
