// Bench measures Syncline beside its peers on a real control plane, and prints the figures and the targets as
// Markdown. Run it with `make bench`; docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"k8s.io/client-go/dynamic"

	"github.com/syncline-io/syncline/internal/e2e/controlplane"
)

// benchCase is a part of the benchmark that can be run alone.
type benchCase struct {
	name string
	run  func(*bench, context.Context) error
}

// cases ends with those that leave most objects behind.
var cases = []benchCase{
	{"size", (*bench).size},
	{"diff", (*bench).diffs},
	{"waves", (*bench).waves},
	{"gate", (*bench).gates},
	{"sync", (*bench).syncs},
	{"step", (*bench).steps},
	{"trips", (*bench).roundTrips},
	{"apps", (*bench).loops},
	{"many", (*bench).many},
	{"fleet", (*bench).fleet},
	{"scale", (*bench).scale},
	{"foreign", (*bench).foreign},
}

// bench is one run.
type bench struct {
	settings
	kubeconfig string
	client     dynamic.Interface
	// dir holds the run's files.
	dir        string
	programs   map[string]string
	namespaces atomic.Int64
	results    results
}

func main() {
	chosen, err := parseFlags(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	os.Exit(controlplane.RunBare(func(admin *controlplane.User) int {
		if err := run(chosen, admin); err != nil {
			fmt.Fprintln(os.Stderr, "bench:", err)
			return 1
		}
		return 0
	}))
}

func run(chosen settings, admin *controlplane.User) (err error) {
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()
	b := &bench{settings: chosen, kubeconfig: admin.Kubeconfig(), programs: map[string]string{}}
	if b.client, err = dynamic.NewForConfig(admin.Config()); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "syncline-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()

	// One case's failure does not cost the figures of the others.
	for _, c := range chosen.cases {
		start := time.Now()
		if failure := c.run(b, ctx); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", c.name, failure))
		}
		if ctx.Err() != nil {
			break
		}
		progress("case %s took %s", c.name, time.Since(start).Round(time.Second))
	}
	fmt.Print(b.results.markdown())
	return err
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
