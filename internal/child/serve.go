package child

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// argument is the command-line argument that marks a child process. It looks like a flag, so that a program that does
	// not reach Main refuses to run.
	argument = "--syncline-isolated-build"
	// greeting starts the child's messages. The parent skips all before it, which packages may print as they are initialized.
	greeting = "\x00syncline build 1\x00"
	// logMark starts each entry of the child's log. The last says why log.Fatal was called.
	logMark = "\x1e"
	// outOfMemory is what the child prints at its memory limit. The Go runtime prints the same when it runs out.
	outOfMemory = "fatal error: out of memory"

	memoryCheckInterval = 5 * time.Millisecond
	maxStack            = 256 << 20
)

// mayStart is never set in a child, so no child can start another.
var mayStart atomic.Bool

// Main serves the parent and never returns, if this process is a child. In any other process it allows children to be started.
func Main() {
	if len(os.Args) != 2 || os.Args[1] != argument {
		mayStart.Store(true)
		return
	}
	// A terminal or a service manager signals the whole process group. Only the parent decides when a child ends.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	stdout := os.Stdout
	os.Stdout = os.Stderr
	log.SetOutput(os.Stderr)
	log.SetFlags(0)
	log.SetPrefix(logMark)
	http.DefaultTransport = offline{}

	_, err := io.WriteString(stdout, greeting)
	must(err)
	in := gob.NewDecoder(untilParentEnds())
	var s setup
	must(in.Decode(&s))
	serve, known := servers[s.Task]
	if !known {
		log.Fatalf("the program's file has no %s: it may have been replaced while the program ran", s.Task)
	}
	limitMemory(s.MaxMemory)
	serve(in, gob.NewEncoder(stdout))
}

// must exits the child on an error. It does not panic, because a worker would recover from that.
func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// offline is an HTTP transport that refuses every request. It backs up the checks that keep Kustomize from fetching URLs.
type offline struct{}

func (offline) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("a build makes no request of its own")
}

// untilParentEnds returns standard input, and exits at its end, even in the middle of a build. The system closes the
// parent's end of the pipe however the parent dies.
func untilParentEnds() io.Reader {
	r, w := io.Pipe()
	go func() {
		_, _ = io.Copy(w, os.Stdin) // A read error also means that the parent is gone.
		os.Exit(0)
	}()
	return r
}

// limitMemory tells the garbage collector to stay well below the limit, and exits the process if its memory exceeds the limit.
func limitMemory(limit int64) {
	debug.SetMemoryLimit(limit / 4 * 3)
	debug.SetMaxStack(maxStack)
	limitInKernel(limit)
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	check := func() {
		metrics.Read(samples)
		if samples[0].Value.Uint64()-samples[1].Value.Uint64() > uint64(limit) {
			fmt.Fprintln(os.Stderr, "\n"+outOfMemory)
			os.Exit(2)
		}
	}
	check()
	go func() {
		for range time.Tick(memoryCheckInterval) {
			check()
		}
	}()
}
