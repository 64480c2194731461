// Flux is the contender that uses Flux's ssa package: ApplyAll at concurrency 16, with none of the normalizing,
// cleaning up and waiting that Flux's controller adds. It is a module of its own so that its requirements do not
// change the versions that Syncline is measured with.
package main

import (
	"bytes"
	"context"

	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/utils"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/syncline-io/syncline/internal/bench/worker"
)

type flux struct {
	meter   worker.Meter
	manager *ssa.ResourceManager
}

func main() {
	log.SetLogger(logr.Discard())
	f := &flux{}
	worker.Main(&f.meter, f.do)
}

func (f *flux) do(ctx context.Context, job worker.Job, report *worker.Report) (err error) {
	if err := f.connect(job); err != nil {
		return err
	}
	if job.Task == worker.BringUp {
		return worker.EachApp(job, report, func(app worker.App) (int, error) { return f.sync(ctx, app) })
	}
	report.Objects, err = f.sync(ctx, job.App)
	return err
}

// sync returns the number of objects that it dealt with.
func (f *flux) sync(ctx context.Context, app worker.App) (int, error) {
	objects, err := worker.ReadDir(app.Dir, func(text []byte) ([]*unstructured.Unstructured, error) {
		return utils.ReadObjects(bytes.NewReader(text))
	})
	if err != nil {
		return 0, err
	}
	f.manager.SetOwnerLabels(objects, app.Name, app.Namespace)
	changes, err := f.manager.ApplyAll(ctx, objects, ssa.DefaultApplyOptions())
	if err != nil {
		return 0, err
	}
	return len(changes.Entries), nil
}

func (f *flux) connect(job worker.Job) error {
	if f.manager != nil {
		return nil
	}
	config, err := clientcmd.BuildConfigFromFlags("", job.Kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	config.Wrap(f.meter.Wrap)
	c, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	f.manager = ssa.NewResourceManager(c, nil, ssa.Owner{Field: "flux", Group: "bench.example.com"})
	f.manager.SetConcurrency(worker.Concurrency)
	return nil
}
