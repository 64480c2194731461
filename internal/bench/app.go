package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/syncline-io/syncline/internal/bench/worker"
	"github.com/syncline-io/syncline/internal/bench/workload"
)

// app is an application's files, and what the cluster must hold after a sync of them.
type app struct {
	worker.App
	bench    *bench
	desired  []workload.Object
	versions workload.Versions
}

// newNamespace makes a namespace. None is used twice or emptied, as deleting would take as long as the benchmark.
func (b *bench) newNamespace(ctx context.Context) (string, error) {
	namespace := &unstructured.Unstructured{}
	namespace.SetAPIVersion("v1")
	namespace.SetKind("Namespace")
	namespace.SetName(fmt.Sprintf("bench-%04d", b.namespaces.Add(1)))
	_, err := workload.Resource(b.client, namespace).Create(ctx, namespace, metav1.CreateOptions{})
	return namespace.GetName(), err
}

// manifests makes an application's objects.
type manifests func(workload.Scope) []workload.Object

func mixed(n int) manifests {
	return func(s workload.Scope) []workload.Object { return s.Mixed(n, false) }
}

// newApp writes the files of an application that has a new namespace to itself.
func (b *bench) newApp(ctx context.Context, objects manifests) (*app, error) {
	namespace, err := b.newNamespace(ctx)
	if err != nil {
		return nil, err
	}
	return b.newAppIn(namespace, "shop", objects)
}

func (b *bench) newAppIn(namespace, name string, objects manifests) (*app, error) {
	a := &app{bench: b, App: worker.App{Name: name, Namespace: namespace, Dir: filepath.Join(b.dir, namespace, name)}}
	return a, a.write(objects(a.scope()))
}

func (a *app) scope() workload.Scope { return workload.Scope{Namespace: a.Namespace, Prefix: a.Name} }

func (a *app) write(desired []workload.Object) error {
	a.desired = desired
	return workload.Write(a.Dir, "app", desired)
}

// sync has p sync the application and checks the outcome. It records the report, if the work has a name.
func (a *app) sync(ctx context.Context, p *process, work string, task worker.Task) error {
	report, err := p.do(work, worker.Job{Task: task, App: a.App})
	if err != nil {
		return err
	}
	if report.Objects != len(a.desired) {
		return fmt.Errorf("task %s dealt with %d of %d objects", task, report.Objects, len(a.desired))
	}
	before := a.versions
	if err := a.check(ctx); err != nil {
		return fmt.Errorf("after the task %s: %w", task, err)
	}
	if task == worker.Keep && !slices.Equal(before, a.versions) {
		return errors.New("a sync of unchanged manifests changed objects")
	}
	a.bench.results.record(work, p.contender, report)
	return nil
}

// syncAnew is sync in a process of its own.
func (a *app) syncAnew(ctx context.Context, c contender, work string, task worker.Task) error {
	return a.bench.inProcess(ctx, c, func(p *process) error { return a.sync(ctx, p, work, task) })
}

func (a *app) check(ctx context.Context) (err error) {
	a.versions, err = workload.Check(ctx, a.bench.client, a.desired)
	return err
}

// editByHand changes the application's first object, which is a ConfigMap.
func (a *app) editByHand(ctx context.Context) error {
	obj, edit := a.desired[0], []byte(`{"data": {"app.properties": "edited"}}`)
	_, err := workload.Resource(a.bench.client, obj).Patch(ctx, obj.GetName(), types.MergePatchType, edit, metav1.PatchOptions{})
	return err
}
