// Package timeout has waits that end after a time, or with their context.
package timeout

import (
	"context"
	"fmt"
	"time"
)

// Run gives up on work that ignores its context, as FastCGI and some storage plugins do.
// It returns what f returns, or an error once the limit has passed or ctx has ended. Then f may still be running.
// It cancels f's context and sets no deadline, which a reverse proxy would count against its backend.
func Run(ctx context.Context, who string, limit time.Duration, f func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- f(ctx) }()
	select {
	case err := <-done:
		return err
	case <-time.After(limit):
		return fmt.Errorf("%s did not answer within %v", who, limit)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Sleep waits for d, and reports false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
