//go:build !unix

package testkit

import "time"

var started = time.Now()

// processorTime falls back on the time that has passed.
func processorTime() time.Duration { return time.Since(started) }
