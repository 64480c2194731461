// Command syncline makes a Kubernetes cluster match manifests, a kustomization or a chart, on disk or in Git.
// It drives the engine only through Syncline's public API.
//
// See docs/cli.md for its verbs, flags, exit codes and JSON.
package main

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"golang.org/x/term"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/syncline-io/syncline/sync/render/isolate"
)

// errInterrupted is why the context ends after a signal.
var errInterrupted = errors.New("interrupted")

// environment is what the tool takes from its process, so that tests can supply their own.
type environment struct {
	stdin          io.Reader
	stdout, stderr stream
	getenv         func(string) string
	clock          clock.WithTicker
	// destination looks up a kubeconfig context. Empty arguments ask for the defaults.
	destination func(kubeconfig, context string) destination
	// isolates is set if the process has called [isolate.Main].
	isolates bool
}

// stream is an output that may be a terminal.
type stream struct {
	io.Writer
	// size returns the terminal's size. It is nil unless the stream is a terminal.
	size func() (columns, rows int)
}

func main() {
	isolate.Main()
	// Discard client-go's log: it repeats errors that are also returned, and when verbose has the bodies of requests.
	klog.SetLogger(logr.Discard())
	// Kustomize logs names from its input, so control characters in its log are escaped.
	log.SetOutput(escaping{os.Stderr})
	// Survive SIGPIPE: an operation must not die halfway because the reader of its progress exits, as tee does on Ctrl-C.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	os.Exit(run(untilSignal(), os.Args[1:], environment{
		stdin:       os.Stdin,
		stdout:      streamOf(os.Stdout),
		stderr:      streamOf(os.Stderr),
		getenv:      os.Getenv,
		clock:       clock.RealClock{},
		destination: loadKubeconfig,
		isolates:    true,
	}))
}

// untilSignal returns a context that the first signal ends. The second ends the process.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel(errInterrupted)
		<-signals
		os.Exit(exitFailure)
	}()
	return ctx
}

func streamOf(file *os.File) stream {
	fd := int(file.Fd())
	if !term.IsTerminal(fd) || os.Getenv("TERM") == "dumb" {
		return stream{Writer: file}
	}
	return stream{Writer: file, size: func() (int, int) {
		columns, rows, err := term.GetSize(fd)
		if err != nil || columns == 0 || rows == 0 {
			return 80, 24
		}
		return columns, rows
	}}
}
