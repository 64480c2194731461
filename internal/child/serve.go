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
	// argument marks a child. It looks like a flag, so that a program that does not get to Main refuses to run.
	argument = "--syncline-isolated-build"
	// greeting follows whatever the program's packages print as they are initialized.
	greeting = "\x00syncline build 1\x00"
	// logMark starts each entry of the child's log. The last says why log.Fatal was called.
	logMark = "\x1e"
	// outOfMemory is how the Go runtime says so too.
	outOfMemory = "fatal error: out of memory"

	memoryCheckInterval = 5 * time.Millisecond
	maxStack            = 256 << 20
)

// mayStart is never set in a child, so no child can start another.
var mayStart atomic.Bool

// Main does not return in a child. In any other process it allows children to be started.
func Main() {
	if len(os.Args) != 2 || os.Args[1] != argument {
		mayStart.Store(true)
		return
	}
	// A terminal or a service manager signals the whole group, and it is for the parent to say what ends.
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

// must exits, because a worker would recover from a panic.
func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// offline stands behind the checks that keep URLs from Kustomize.
type offline struct{}

func (offline) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("a build makes no request of its own")
}

// untilParentEnds returns standard input, and exits at its end, even in the middle of a build. The system closes the
// parent's end of the pipe however the parent dies.
func untilParentEnds() io.Reader {
	r, w := io.Pipe()
	go func() {
		_, _ = io.Copy(w, os.Stdin) // An error is an end too.
		os.Exit(0)
	}()
	return r
}

// limitMemory has the garbage collector stay well below the limit, and exits where it cannot.
func limitMemory(limit int64) {
	debug.SetMemoryLimit(limit / 4 * 3)
	debug.SetMaxStack(maxStack)
	limitInKernel(limit)
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	check := func() {
		if metrics.Read(samples); samples[0].Value.Uint64()-samples[1].Value.Uint64() > uint64(limit) {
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
