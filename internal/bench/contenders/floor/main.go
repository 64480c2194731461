// Floor is the least that a sync can cost: a bare dynamic client that parses the manifests, and then sends one
// write for each object, wave by wave, or one LIST for each kind. It neither discovers nor compares.
package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"

	"github.com/syncline-io/syncline/internal/bench/contenders/access"
	"github.com/syncline-io/syncline/internal/bench/worker"
)

const manager = "floor"

type object = *unstructured.Unstructured

type floor struct {
	meter  worker.Meter
	client dynamic.Interface
}

func main() {
	f := &floor{}
	worker.Main(&f.meter, f.do)
}

func (f *floor) do(ctx context.Context, job worker.Job, report *worker.Report) error {
	if err := f.connect(job); err != nil {
		return err
	}
	if job.Task == worker.BringUp {
		return worker.EachApp(job, report, func(app worker.App) (int, error) { return f.writeInTurn(ctx, job, app) })
	}
	objects, err := worker.ReadDir(job.App.Dir, parse)
	if err != nil {
		return err
	}
	switch job.Task {
	case worker.Create:
		report.Objects = len(objects)
		return f.write(ctx, job, objects)
	case worker.Keep:
		report.Objects, err = f.list(ctx, job, objects)
		return err
	}
	return worker.Unknown(job.Task)
}

func (f *floor) connect(job worker.Job) error {
	if f.client != nil {
		return nil
	}
	config, err := access.Config(job, &f.meter)
	if err == nil {
		f.client, err = dynamic.NewForConfig(config)
	}
	return err
}

func parse(text []byte) ([]object, error) {
	var objects []object
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
		obj := &unstructured.Unstructured{}
		if err := decoder.Decode(obj); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		objects = append(objects, obj)
	}
}

func (f *floor) resource(namespace string, kind schema.GroupVersionKind) dynamic.ResourceInterface {
	plural, _ := meta.UnsafeGuessKindToResource(kind)
	return f.client.Resource(plural).Namespace(namespace)
}

func (f *floor) write(ctx context.Context, job worker.Job, objects []object) error {
	waves := map[int][]object{}
	for _, obj := range objects {
		wave, err := strconv.Atoi(cmp.Or(obj.GetAnnotations()["argocd.argoproj.io/sync-wave"], "0"))
		if err != nil {
			return err
		}
		waves[wave] = append(waves[wave], obj)
	}
	for _, number := range slices.Sorted(maps.Keys(waves)) {
		wave := waves[number]
		if err := worker.Each(len(wave), func(i int) error { return f.send(ctx, job, wave[i]) }); err != nil {
			return err
		}
	}
	return nil
}

// writeInTurn is one worker's part when there are many applications.
func (f *floor) writeInTurn(ctx context.Context, job worker.Job, app worker.App) (int, error) {
	objects, err := worker.ReadDir(app.Dir, parse)
	if err != nil {
		return 0, err
	}
	for _, obj := range objects {
		if err := f.send(ctx, job, obj); err != nil {
			return 0, err
		}
	}
	return len(objects), nil
}

func (f *floor) send(ctx context.Context, job worker.Job, obj object) (err error) {
	resource := f.resource(obj.GetNamespace(), obj.GroupVersionKind())
	if job.ServerSide {
		_, err = resource.Apply(ctx, obj.GetName(), obj, metav1.ApplyOptions{FieldManager: manager, Force: true})
	} else {
		_, err = resource.Create(ctx, obj, metav1.CreateOptions{FieldManager: manager})
	}
	return err
}

// list returns the number of live objects.
func (f *floor) list(ctx context.Context, job worker.Job, objects []object) (int, error) {
	var kinds []schema.GroupVersionKind
	for _, obj := range objects {
		if kind := obj.GroupVersionKind(); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	var found atomic.Int64
	err := worker.Each(len(kinds), func(i int) error {
		list, err := f.resource(job.App.Namespace, kinds[i]).List(ctx, metav1.ListOptions{})
		if err == nil {
			found.Add(int64(len(list.Items)))
		}
		return err
	})
	return int(found.Load()), err
}
