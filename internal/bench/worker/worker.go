// Package worker is the frame of a contender's process: it reads a [Job] a line, measures the work, and answers
// with a [Report]. It is a module without dependencies, so that contenders on any client-go can share it.
package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// Concurrency is the number of workers of every contender that takes one.
const Concurrency = 16

// ServerSideApply is the sync option for that way of applying.
const ServerSideApply = "ServerSideApply=true"

// Task is a kind of work.
type Task string

// The tasks. A contender need not know them all.
const (
	// Create syncs into an empty namespace, Keep syncs when nothing has changed, and Update when something has.
	// Only the floor tells them apart.
	Create Task = "create"
	Keep   Task = "keep"
	Update Task = "update"
	// Prune syncs an application whose manifests have all been removed.
	Prune Task = "prune"
	// Diff compares the files Desired and Live again and again.
	Diff Task = "diff"
	// Reach starts an operation and advances it until it waits for health, and Step advances it once more.
	Reach Task = "reach"
	Step  Task = "step"
	// BringUp syncs Apps for the first time. Syncline gives each a loop, which goes on in the background.
	BringUp Task = "bring-up"
	// Poll has every loop poll once more, one after another over Duration.
	Poll Task = "poll"
	// Heal returns when the loops of Apps have each undone an edit by hand.
	Heal Task = "heal"
	// Idle lets the background run for Duration.
	Idle Task = "idle"
)

// App is an application and the directory of its manifests.
type App struct {
	Name, Namespace, Dir string
	// Options are sync options for Syncline.
	Options []string
	// Revision, unless empty, names the manifests for Syncline, which then reads them only once.
	Revision string
}

// Job is one piece of work. The jobs of one process share their clients.
type Job struct {
	Task       Task
	Kubeconfig string
	ServerSide bool
	// Cached puts Syncline's watch cache before the server. The first job of a process decides that.
	Cached bool
	// Latency is added to each request.
	Latency time.Duration
	App     App
	Apps    []App
	// Desired and Live are JSON files.
	Desired, Live string
	// Duration is how long Diff, Poll and Idle last.
	Duration time.Duration
	// Profile, unless empty, is the start of the paths of a CPU and a heap profile.
	Profile string
}

// Report is what a job cost, and what the contender says it did.
type Report struct {
	Error     string
	Wall, CPU time.Duration
	// Collection is the CPU time of one garbage collection after the job.
	Collection time.Duration
	// Peak is the most resident memory since the process began. Allocated is the job's own, and Retained is the
	// heap and stacks that are in use after it. All are bytes.
	Peak, Allocated, Retained int64
	Traffic

	// Objects is how many desired objects the contender dealt with.
	Objects int
	// StateSize is the largest State of the operation, as JSON.
	StateSize int
	// Diffs is how many comparisons were made, and Modified their verdict.
	Diffs    int
	Modified bool
	// Comparisons is how many the loops made, and Decided when each loop of a Heal decided to.
	Comparisons int
	Decided     []time.Time
}

// Contender does a job, and notes in the report what only it can know.
type Contender func(ctx context.Context, job Job, report *Report) error

// Main serves jobs on the standard streams until the input ends. The contender counts its requests on meter.
func Main(meter *Meter, contender Contender) {
	if err := Serve(os.Stdin, os.Stdout, meter, contender); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// Serve answers each job of in with a report on out.
func Serve(in io.Reader, out io.Writer, meter *Meter, contender Contender) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	jobs, reports := json.NewDecoder(in), json.NewEncoder(out)
	for {
		var job Job
		if err := jobs.Decode(&job); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading a job: %w", err)
		}
		var report Report
		if err := measure(ctx, job, &report, meter, contender); err != nil {
			report.Error = err.Error()
		}
		if err := reports.Encode(report); err != nil {
			return err
		}
	}
}

// Unknown is the error for a task that a contender does not do.
func Unknown(task Task) error { return fmt.Errorf("this contender has no task %q", task) }
