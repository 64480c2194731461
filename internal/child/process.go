package child

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"time"
)

// places is a semaphore for the child processes that run at once. It is large enough that a few runaway children do not
// block the rest.
var places = make(chan struct{}, max(8, runtime.GOMAXPROCS(0)))

// process is the parent's side of a child.
type process struct {
	limits Limits
	cmd    *exec.Cmd
	ctx    context.Context
	kill   context.CancelCauseFunc
	// stop kills the child and waits for it. It may be called again.
	stop func()

	stdin  io.WriteCloser
	in     *gob.Decoder
	out    *gob.Encoder
	stderr lastWords
	// spent is how much of the timeout has been used.
	spent time.Duration
	ended error
}

func start(ctx context.Context, task string, limits Limits) (*process, error) {
	if !mayStart.Load() {
		return nil, errors.New("a build in a child process needs a call of isolate.Main at the start of the program's main function")
	}
	select {
	case places <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	p := &process{limits: Limits{
		Timeout: cmp.Or(max(limits.Timeout, 0), defaultTimeout), MaxMemory: cmp.Or(max(limits.MaxMemory, 0), defaultMaxMemory),
	}}
	p.ctx, p.kill = context.WithCancelCause(ctx)
	stdout, err := p.spawn()
	if err != nil {
		p.kill(nil)
		<-places
		return nil, fmt.Errorf("starting a child process for the build: %w", err)
	}
	p.stop = sync.OnceFunc(func() {
		p.kill(nil)
		_ = p.cmd.Wait() // ProcessState says how it has ended.
		<-places
	})
	return p, p.await(func() error {
		if err := skipGreeting(stdout); err != nil {
			return err
		}
		return p.out.Encode(setup{Task: task, MaxMemory: p.limits.MaxMemory})
	})
}

func (p *process) spawn() (*bufio.Reader, error) {
	program, err := ownProgram()
	if err != nil {
		return nil, err
	}
	p.cmd = exec.CommandContext(p.ctx, program, argument)
	p.cmd.Env, p.cmd.Dir, p.cmd.Stderr, p.cmd.WaitDelay = []string{}, string(filepath.Separator), &p.stderr, time.Second
	if len(os.Args) > 0 {
		p.cmd.Args[0] = os.Args[0]
	}
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	pipe, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, errors.Join(err, p.stdin.Close())
	}
	stdout := bufio.NewReader(pipe)
	p.in, p.out = gob.NewDecoder(stdout), gob.NewEncoder(p.stdin)
	return stdout, p.cmd.Start()
}

// ownProgram on Linux is the file that is running, even if it has since been replaced or removed.
func ownProgram() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

func skipGreeting(r io.ByteReader) error {
	for seen := ""; seen != greeting; {
		next, err := r.ReadByte()
		if err != nil {
			return err
		}
		seen = seen[max(0, len(seen)+1-len(greeting)):] + string([]byte{next})
	}
	return nil
}

// exchange sends a message, and reads the reply into question or, if the order is done, into result.
func (p *process) exchange(message, question, result any) (done bool, err error) {
	err = p.await(func() error {
		if err := p.out.Encode(message); err != nil {
			return err
		}
		if err := p.in.Decode(&done); err != nil {
			return err
		}
		if done {
			return p.in.Decode(result)
		}
		return p.in.Decode(question)
	})
	return done, err
}

// await runs talk, an exchange with the child, within what is left of the timeout. If talk fails, the child is stopped, and
// the error says why it has ended.
func (p *process) await(talk func() error) error {
	if p.ended != nil {
		return p.ended
	}
	began := time.Now()
	timer := time.AfterFunc(p.limits.Timeout-p.spent, func() {
		p.kill(fmt.Errorf("limit exceeded: the build took more than %v (Timeout)", p.limits.Timeout))
	})
	err := talk()
	timer.Stop()
	p.spent += time.Since(began)
	if err != nil {
		p.ended = context.Cause(p.ctx)
		p.stop()
		if p.ended == nil {
			p.ended = p.crash()
		}
	}
	return p.ended
}

var (
	runtimeFailure = regexp.MustCompile(`(?m)^(fatal error: |panic: |runtime/cgo: ).*`)
	noMemory       = regexp.MustCompile(`out of memory|cannot allocate memory|pthread_create failed`)
)

// crash returns an error that says why the child ended, when the parent did not kill it.
func (p *process) crash() error {
	said := string(p.stderr.text)
	failure := runtimeFailure.FindString(said)
	if noMemory.MatchString(failure) {
		return fmt.Errorf("limit exceeded: the build took more than %d bytes of memory (MaxMemory)", p.limits.MaxMemory)
	}
	if failure == "" && p.cmd.ProcessState.Exited() {
		failure = strings.TrimSpace(said[strings.LastIndex(said, logMark)+1:])
	}
	return fmt.Errorf("the build's process exited early: %s", cmp.Or(failure, p.cmd.ProcessState.String()))
}

// maxLastWords is how much of a child's standard error is kept. It is more than the Go runtime prints after the cause of a
// crash.
const maxLastWords = 256 << 10

// lastWords keeps the end of what is written to it.
type lastWords struct{ text []byte }

func (w *lastWords) Write(data []byte) (int, error) {
	if w.text = append(w.text, data...); len(w.text) > 2*maxLastWords {
		w.text = append(w.text[:0], w.text[len(w.text)-maxLastWords:]...)
	}
	return len(data), nil
}
