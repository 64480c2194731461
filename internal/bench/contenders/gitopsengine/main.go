// Gitopsengine is the contender that drives gitops-engine as Argo CD does, at its fastest: a cluster cache of the
// workload's kinds that keeps the manifests, applying only what is out of sync, no validation, no logging. The cache
// watches the namespace of a single application, and the cluster for many, which share it.
//
// It applies client-side, as the server refuses this version's server-side apply for want of a field manager. It is
// a module of its own because it needs an old client-go.
package main

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/argoproj/gitops-engine/pkg/cache"
	"github.com/argoproj/gitops-engine/pkg/diff"
	"github.com/argoproj/gitops-engine/pkg/sync"
	"github.com/argoproj/gitops-engine/pkg/sync/common"
	"github.com/argoproj/gitops-engine/pkg/utils/kube"
	"github.com/argoproj/gitops-engine/pkg/utils/tracing"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/metrics"

	"github.com/syncline-io/syncline/internal/bench/worker"
)

const (
	trackingLabel = "app.kubernetes.io/instance"
	// unlimited stands for no throttle, which not every client of the engine's can be told.
	unlimited = 1_000_000
)

var silent = logr.Discard()

type engine struct {
	meter   worker.Meter
	config  *rest.Config
	kubectl *kube.KubectlCmd
	cache   cache.ClusterCache
}

func main() {
	e := &engine{kubectl: &kube.KubectlCmd{Log: silent, Tracer: tracing.NopTracer{}}}
	metrics.Register(metrics.RegisterOpts{RequestResult: counter{&e.meter}})
	worker.Main(&e.meter, e.do)
}

// counter hears of every request from client-go itself. The engine builds clients from a kubeconfig file of its
// own, which a wrapped transport would miss.
type counter struct{ meter *worker.Meter }

func (c counter) Increment(_ context.Context, _, method, _ string) { c.meter.Count(method, &url.URL{}) }

func (e *engine) do(_ context.Context, job worker.Job, report *worker.Report) (err error) {
	switch job.Task {
	case worker.Create, worker.Keep, worker.Update:
		if err := e.connect(job, job.App.Namespace); err != nil {
			return err
		}
		report.Objects, err = e.sync(job.App)
		return err
	case worker.BringUp:
		if err := e.connect(job); err != nil {
			return err
		}
		return worker.EachApp(job, report, e.sync)
	case worker.Diff:
		return compare(job, report)
	}
	return worker.Unknown(job.Task)
}

func compare(job worker.Job, report *worker.Report) error {
	var desired, live unstructured.Unstructured
	if err := worker.ReadPair(job, &desired, &live); err != nil {
		return err
	}
	return worker.Repeat(job, report, func() (bool, error) {
		result, err := diff.Diff(&desired, &live, diff.WithLogr(silent))
		return err == nil && result.Modified, err
	})
}

type otherKinds struct{}

func (otherKinds) IsExcludedResource(group, kind, _ string) bool {
	switch group + "/" + kind {
	case "/ConfigMap", "/Secret", "/Service", "apps/Deployment":
		return false
	}
	return true
}

// connect fills the cache, once. Without namespaces it watches the cluster.
func (e *engine) connect(job worker.Job, namespaces ...string) (err error) {
	if e.cache != nil {
		return nil
	}
	if e.config, err = clientcmd.BuildConfigFromFlags("", job.Kubeconfig); err != nil {
		return err
	}
	e.config.QPS, e.config.Burst, e.config.Timeout = unlimited, unlimited, 10*time.Minute
	e.cache = cache.NewClusterCache(e.config,
		cache.SetLogr(silent),
		cache.SetKubectl(e.kubectl),
		cache.SetNamespaces(namespaces),
		cache.SetSettings(cache.Settings{ResourcesFilter: otherKinds{}}),
		cache.SetPopulateResourceInfoHandler(func(obj *unstructured.Unstructured, _ bool) (info any, keepManifest bool) {
			app := obj.GetLabels()[trackingLabel]
			return app, app != ""
		}),
	)
	return e.cache.EnsureSynced()
}

// sync returns the number of objects that it dealt with.
func (e *engine) sync(app worker.App) (int, error) {
	desired, err := worker.ReadDir(app.Dir, kube.SplitYAML)
	if err != nil {
		return 0, err
	}
	for _, obj := range desired {
		if err := unstructured.SetNestedField(obj.Object, app.Name, "metadata", "labels", trackingLabel); err != nil {
			return 0, err
		}
	}
	live, err := e.cache.GetManagedLiveObjs(desired, func(r *cache.Resource) bool { return r.Info == app.Name })
	if err != nil {
		return 0, err
	}
	pairs := sync.Reconcile(desired, live, app.Namespace, e.cache)
	diffs, err := diff.DiffArray(pairs.Target, pairs.Live, diff.WithLogr(silent))
	if err != nil {
		return 0, err
	}
	return len(diffs.Diffs), e.operate(app, pairs, diffs)
}

// operate needs a single pass, as the workload has one wave.
func (e *engine) operate(app worker.App, pairs sync.ReconciliationResult, diffs *diff.DiffResultList) error {
	operation, cleanUp, err := sync.NewSyncContext("", pairs, e.config, e.config, e.kubectl, app.Namespace, e.cache.GetOpenAPISchema(),
		sync.WithLogr(silent),
		sync.WithPrune(true),
		sync.WithManifestValidation(false),
		sync.WithResourceModificationChecker(true, diffs),
	)
	if err != nil {
		return err
	}
	defer cleanUp()
	operation.Sync()
	phase, message, results := operation.GetState()
	if phase.Successful() {
		return nil
	}
	if i := slices.IndexFunc(results, func(r common.ResourceSyncResult) bool { return r.Status == common.ResultCodeSyncFailed }); i >= 0 {
		message += ": " + results[i].Message
	}
	return fmt.Errorf("the operation is %s: %s", phase, message)
}
