package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"

	"github.com/syncline-io/syncline/internal/bench/workload"
)

// size measures a stripped program, once it has shown that it can sync.
func (b *bench) size(ctx context.Context) error {
	program, err := b.build(ctx, "contenders/minimal", "-ldflags=-s -w")
	if err != nil {
		return err
	}
	a, err := b.newApp(ctx, mixed(workload.PerFile))
	if err != nil {
		return err
	}
	if output, err := exec.CommandContext(ctx, program, b.kubeconfig, a.Name, a.Namespace, a.Dir).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	if err := a.check(ctx); err != nil {
		return err
	}
	file, err := os.Stat(program)
	if err != nil {
		return err
	}
	b.results.judge(contender{name: "syncline"}, "stripped program on sync and kube", float64(file.Size())/megabyte, under(34, " MB"))
	return nil
}
