// Kubectl is the contender that runs `kubectl apply --server-side`, without validation, and reports on that process.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/syncline-io/syncline/internal/bench/worker"
)

// loggedRequest matches the line that kubectl's transport logs for each request at verbosity 6.
var loggedRequest = regexp.MustCompile(`"Response" verb="(\w+)" url="([^"]+)"`)

const logTail = 2000

type kubectl struct{ meter worker.Meter }

func main() {
	k := &kubectl{}
	worker.Main(&k.meter, k.apply)
}

func (k *kubectl) apply(ctx context.Context, job worker.Job, report *worker.Report) error {
	command := exec.CommandContext(ctx, filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "kubectl"),
		"apply", "--server-side", "--validate=false", "--output=name", "--v=6",
		"--kubeconfig="+job.Kubeconfig, "--filename="+job.App.Dir)
	var log bytes.Buffer
	command.Stderr = &log
	names, err := command.Output()
	if err != nil {
		return fmt.Errorf("%w: %s", err, log.Bytes()[max(0, log.Len()-logTail):])
	}
	report.Objects = bytes.Count(names, []byte("\n"))
	report.CPU, report.Peak = worker.Usage(command.ProcessState.SysUsage().(*syscall.Rusage))
	return k.count(log.String())
}

func (k *kubectl) count(log string) error {
	requests := loggedRequest.FindAllStringSubmatch(log, -1)
	if len(requests) == 0 {
		return errors.New("this version of kubectl logs its requests in an unknown form")
	}
	for _, request := range requests {
		target, err := url.Parse(request[2])
		if err != nil {
			return err
		}
		k.meter.Count(request[1], target)
	}
	return nil
}
