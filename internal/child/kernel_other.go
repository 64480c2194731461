//go:build !linux || race

package child

// limitInKernel does nothing where the system has no such limit, or the race detector's memory would count.
func limitInKernel(int64) {}
