package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"syscall"
	"time"
)

func measure(ctx context.Context, job Job, report *Report, meter *Meter, contender Contender) error {
	stopProfile, err := profile(job.Profile)
	if err != nil {
		return err
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	meter.SetLatency(job.Latency)
	meter.Take()
	cpu, start := ownCPU(), time.Now()

	err = contender(ctx, job, report)

	report.Wall = time.Since(start)
	report.Traffic = meter.Take()
	if report.Peak != 0 { // The contender ran another program, and has reported on that.
		return errors.Join(err, stopProfile())
	}
	report.CPU, report.Peak = ownCPU()-cpu, ownPeak()
	err = errors.Join(err, stopProfile())
	cpu = ownCPU()
	runtime.GC()
	report.Collection = ownCPU() - cpu
	runtime.ReadMemStats(&after)
	report.Allocated = int64(after.TotalAlloc - before.TotalAlloc)
	report.Retained = int64(after.HeapAlloc + after.StackInuse)
	return err
}

func ownUsage() *syscall.Rusage {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for bad arguments.
	return &usage
}

func ownCPU() time.Duration {
	cpu, _ := Usage(ownUsage())
	return cpu
}

// ownPeak prefers Linux's own record, because there a process inherits the Maxrss of its parent.
func ownPeak() int64 {
	status, _ := os.ReadFile("/proc/self/status") // Other systems have none.
	for line := range strings.Lines(string(status)) {
		var kilobytes int64
		if _, err := fmt.Sscanf(line, "VmHWM: %d kB", &kilobytes); err == nil {
			return kilobytes << 10
		}
	}
	_, peak := Usage(ownUsage())
	return peak
}

// Usage returns a process's CPU time, user and system, and its peak resident bytes.
func Usage(usage *syscall.Rusage) (cpu time.Duration, peak int64) {
	peak = usage.Maxrss
	if runtime.GOOS != "darwin" {
		peak <<= 10
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), peak
}

// profile starts a CPU profile. Stopping it also writes the heap profile.
func profile(stem string) (stop func() error, err error) {
	if stem == "" {
		return func() error { return nil }, nil
	}
	cpu, err := os.Create(stem + ".cpu.pprof")
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(cpu); err != nil {
		return nil, errors.Join(err, cpu.Close())
	}
	return func() error {
		pprof.StopCPUProfile()
		return errors.Join(cpu.Close(), writeHeapProfile(stem+".heap.pprof"))
	}, nil
}

func writeHeapProfile(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	runtime.GC() // The profile is as of the last collection.
	return errors.Join(pprof.WriteHeapProfile(file), file.Close())
}

// Repeat calls diff for the job's duration, and notes the count and the verdict.
func Repeat(job Job, report *Report, diff func() (modified bool, err error)) (err error) {
	for start := time.Now(); err == nil && time.Since(start) < job.Duration; report.Diffs++ {
		report.Modified, err = diff()
	}
	return err
}
