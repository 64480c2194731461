package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/syncline-io/syncline/internal/bench/worker"
)

type role string

const (
	subject role = "subject"
	floor   role = "floor"
	peer    role = "peer"
)

// contender is a program below contenders/, and its way of applying.
type contender struct {
	name, program string
	role          role
	serverSide    bool
}

var contenders = []contender{
	{"syncline", "syncline", subject, false},
	{"floor", "floor", floor, false},
	{"syncline-ssa", "syncline", subject, true},
	{"floor-ssa", "floor", floor, true},
	{"gitops-engine", "gitopsengine", peer, false},
	{"flux", "flux", peer, true},
	{"kubectl", "kubectl", peer, true},
}

// bothWays is Syncline with applications of both ways of applying in one process.
var bothWays = contender{"syncline-both", "syncline", subject, false}

// chosen returns the chosen contenders that have one of the roles.
func (s settings) chosen(roles ...role) []contender {
	return slices.DeleteFunc(slices.Clone(s.contenders), func(c contender) bool { return !slices.Contains(roles, c.role) })
}

// interleave runs rounds in which each contender has a turn. Every round begins with another, so that none
// always follows the same one.
func interleave(rounds int, all []contender, turn func(contender) error) error {
	for round := range rounds {
		for i := range all {
			c := all[(round+i)%len(all)]
			if err := turn(c); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	return nil
}

// build compiles the program in dir, once. It goes to the user's cache, so that the next run need not link it again.
func (b *bench) build(ctx context.Context, dir string, flags ...string) (string, error) {
	if path, built := b.programs[dir]; built {
		return path, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, "syncline", "bench", filepath.Base(dir))
	progress("building %s", dir)
	command := exec.CommandContext(ctx, "go", slices.Concat([]string{"build", "-C", dir, "-o", path}, flags)...)
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s, from internal/bench: %w\n%s", dir, err, output)
	}
	b.programs[dir] = path
	return path, nil
}

// process is a running contender.
type process struct {
	contender
	bench *bench
	// cached and latency go with every job.
	cached  bool
	latency time.Duration
	jobs    io.Writer
	reports *json.Decoder
}

// inProcess starts the contender anew, and ends it after use.
func (b *bench) inProcess(ctx context.Context, c contender, use func(*process) error) error {
	program, err := b.build(ctx, filepath.Join("contenders", c.program))
	if err != nil {
		return err
	}
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	command := exec.CommandContext(ctx, program)
	// kubectl and gitops-engine keep a cache in HOME. Memory is measured with the garbage collector's defaults.
	command.Env = append(os.Environ(), "HOME="+b.dir, "GOGC=100", "GOMEMLIMIT=off")
	command.Stderr = os.Stderr
	jobs, err := command.StdinPipe()
	if err != nil {
		return err
	}
	reports, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	if err = use(&process{contender: c, bench: b, jobs: jobs, reports: json.NewDecoder(reports)}); err != nil {
		kill()
		_ = command.Wait() // It can only report the kill.
		return err
	}
	return errors.Join(jobs.Close(), command.Wait())
}

// do has the process do a job. The work names its profiles; without a name there are none.
func (p *process) do(work string, job worker.Job) (worker.Report, error) {
	job.Kubeconfig, job.ServerSide = p.bench.kubeconfig, p.serverSide
	job.Cached, job.Latency = p.cached, p.latency
	if p.role == subject && p.bench.profiles != "" && work != "" {
		words := strings.FieldsFunc(work, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		job.Profile = filepath.Join(p.bench.profiles, p.name+"."+strings.Join(words, "-"))
	}
	var report worker.Report
	if err := json.NewEncoder(p.jobs).Encode(job); err != nil {
		return report, err
	}
	if err := p.reports.Decode(&report); err != nil {
		return report, fmt.Errorf("no report on the task %s: %w", job.Task, err)
	}
	if report.Error != "" {
		return report, fmt.Errorf("task %s: %s", job.Task, report.Error)
	}
	return report, nil
}

// measure is do, and records the report if the work has a name.
func (p *process) measure(work string, job worker.Job) (worker.Report, error) {
	report, err := p.do(work, job)
	if err == nil {
		p.bench.results.record(work, p.contender, report)
	}
	return report, err
}
