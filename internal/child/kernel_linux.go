//go:build !race

package child

import (
	"fmt"
	"math"
	"os"
	"syscall"
)

// kernelSlack is the memory that the kernel's limit allows in addition, for thread stacks and for address space that Go has
// mapped and does not use.
const kernelSlack = 512 << 20

// limitInKernel has the kernel refuse a single allocation that is far past the limit, and kill this process before its
// parent when memory runs out. Both only back up the periodic check of limitMemory, so errors are ignored.
func limitInKernel(limit int64) {
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	statm, _ := os.ReadFile("/proc/self/statm")
	var other, dataPages uint64
	if _, err := fmt.Sscan(string(statm), &other, &other, &other, &other, &other, &dataPages); err != nil || limit > math.MaxInt64/4 {
		return
	}
	most := dataPages*uint64(os.Getpagesize()) + 2*uint64(limit) + kernelSlack
	_ = syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: most, Max: most})
}
