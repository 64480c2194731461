//go:build unix

package testkit

import (
	"syscall"
	"time"
)

// processorTime returns the user and system time of the process, which other load on the machine hardly changes.
func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
