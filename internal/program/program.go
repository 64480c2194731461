// Package program runs another program within limits, and leaves nothing of it running.
package program

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// DefaultTimeout is the Timeout of a [Call] that gives none.
const DefaultTimeout = 90 * time.Second

const (
	// stderrTail is how many bytes of standard error a failure carries.
	stderrTail = 4 << 10
	// stderrKept is how many are kept until secrets are hidden. A message may quote a whole Secret, of 1 MiB, and escape it.
	stderrKept = 2 << 20
	// pipeGrace is how long the output may stay open after the program has ended.
	pipeGrace = 5 * time.Second
	// busyRetries and busyPause are for ETXTBSY: a program file that was just written is busy while any forked
	// child still has it open.
	busyRetries = 20
	busyPause   = 10 * time.Millisecond
)

// Call is one run of a program.
type Call struct {
	// Args is the program and its arguments. It is not empty.
	Args []string
	Dir  string
	// Env is the whole environment, but for PATH, which is this process's unless Env has one.
	Env       []string
	Timeout   time.Duration
	MaxOutput int64
	// Hide takes secrets out of standard error.
	Hide func(string) string
	// Remarks, unless nil, is given the end of standard error if the program succeeds. Nothing in it is hidden.
	Remarks func(string)
}

// Output returns all that the program printed, if it succeeded. If it failed by itself, the error wraps an
// [*exec.ExitError] whose Stderr is the end of standard error.
func (c Call) Output(ctx context.Context) ([]byte, error) {
	if c.Timeout <= 0 {
		c.Timeout = DefaultTimeout
	}
	timed, stopTimer := context.WithTimeoutCause(ctx, c.Timeout,
		fmt.Errorf("did not finish within %s (Timeout): %w", c.Timeout, context.DeadlineExceeded))
	defer stopTimer()
	running, stop := context.WithCancelCause(timed)
	defer stop(nil)

	stdout, stderr := &capped{limit: c.MaxOutput, exceeded: stop}, &tail{}
	err := c.run(running, stdout, stderr)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case running.Err() != nil:
		err = context.Cause(running)
	case errors.Is(err, exec.ErrWaitDelay):
		err = errors.New("ended, but left a process behind that may still be printing")
	case err == nil:
		if c.Remarks != nil {
			c.Remarks(string(stderr.data))
		}
		return stdout.data.Bytes(), nil
	}
	said := stderr.text(c.Hide)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		exit.Stderr = []byte(said)
	}
	if said == "" {
		return nil, err
	}
	return nil, fmt.Errorf("%w: %s", err, said)
}

func (c Call) run(ctx context.Context, stdout *capped, stderr *tail) error {
	for attempt := 0; ; attempt++ {
		cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
		cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.Dir, stdout, stderr, pipeGrace
		cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, c.Env...)
		err := runWithChildren(cmd)
		if !errors.Is(err, syscall.ETXTBSY) || attempt == busyRetries {
			return err
		}
		time.Sleep(busyPause)
	}
}

// capped collects output, and ends the program when there is too much.
type capped struct {
	data     bytes.Buffer
	limit    int64
	exceeded context.CancelCauseFunc
}

func (c *capped) Write(p []byte) (int, error) {
	if int64(c.data.Len())+int64(len(p)) > c.limit {
		err := fmt.Errorf("limit exceeded: more than %d bytes of output (MaxFileSize)", c.limit)
		c.exceeded(err)
		return 0, err
	}
	return c.data.Write(p)
}

// tail keeps the end of a stream: more than it shows, so that a secret is hidden before it is cut in two.
type tail struct {
	data []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	if excess := len(t.data) - stderrKept; excess > 0 {
		t.data, t.cut = t.data[excess:], true
	}
	return len(p), nil
}

func (t *tail) text(hide func(string) string) string {
	text := string(t.data)
	if hide != nil && text != "" {
		if t.cut { // The first line may begin in the middle of a secret, which would not be recognised.
			_, text, _ = strings.Cut(text, "\n")
		}
		text = hide(text)
	}
	if text = strings.TrimSpace(text); t.cut || len(text) > stderrTail {
		text = "..." + text[max(0, len(text)-stderrTail):]
	}
	return strings.ToValidUTF8(text, "?")
}
