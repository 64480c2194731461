// Command controller is a GitOps operator on controller-runtime and Syncline's public API, made to be copied.
// docs/controller.md explains it. Begin reading at pass.go.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrlsource "sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/syncline-io/syncline/sync/cluster/kube"
	"github.com/syncline-io/syncline/sync/render/source"
)

func main() {
	log := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil))
	ctrl.SetLogger(log)
	klog.SetLogger(log)
	if err := run(ctrl.SetupSignalHandler()); err != nil {
		fmt.Fprintln(os.Stderr, "controller:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	s, err := parseFlags(flag.CommandLine, os.Args[1:]) // controller-runtime has added --kubeconfig
	if err != nil {
		return err
	}
	mgr, err := newManager(s)
	if err != nil {
		return err
	}
	r, err := newReconciler(mgr, s)
	if err != nil {
		return err
	}
	if err := r.register(mgr, s.workers); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func newManager(s settings) (ctrl.Manager, error) {
	config, err := ctrl.GetConfig()
	if err != nil {
		return nil, err
	}
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:                 newScheme(),
		Cache:                  cache.Options{DefaultLabelSelector: s.shard.selector},
		Metrics:                metricsserver.Options{BindAddress: s.metricsAddress},
		HealthProbeBindAddress: s.probeAddress,

		LeaderElection:                true,
		LeaderElectionID:              s.shard.lease,
		LeaderElectionNamespace:       s.leaseNamespace,
		LeaderElectionReleaseOnCancel: true, // safe, as the process ends when the manager does
		LeaseDuration:                 &s.leaseDuration,
		RenewDeadline:                 new(s.leaseDuration * 2 / 3),
		RetryPeriod:                   new(min(s.leaseDuration/7, 2*time.Second)),
	})
	if err != nil {
		return nil, err
	}
	// A standby is ready too, or a rolling update would wait for ever.
	return mgr, errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping))
}

func newReconciler(mgr ctrl.Manager, s settings) (*reconciler, error) {
	uncached, clientErr := client.New(mgr.GetConfig(), client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	target, clusterErr := kube.New(mgr.GetConfig(), kube.Options{})
	series, metricsErr := newMetrics(ctrlmetrics.Registry)
	if err := errors.Join(clientErr, clusterErr, metricsErr); err != nil {
		return nil, err
	}
	// A resolved revision is kept for a while, so that changes in the cluster cost the Git server nothing.
	renderers := gitRenderers(source.Options{Cache: source.NewCache(source.CacheOptions{}), ResolveEvery: s.interval / 4, AllowLocal: s.allowLocal})
	return &reconciler{
		client: uncached, clock: clock.RealClock{}, recorder: mgr.GetEventRecorder("syncline-controller"),
		metrics: series, shard: s.shard, interval: s.interval,
		sessions: &sessions{byKey: map[types.NamespacedName]*session{}, accounts: &accounts{cluster: target, log: mgr.GetLogger()}, factory: factory{
			clock: clock.RealClock{}, log: mgr.GetLogger(),
			renderer: renderers, repositories: s.repositories, unconfined: s.unconfined,
		}},
	}, nil
}

// byAuthors passes over changes of the status alone, so that the controller's own writes do not wake it. A deletion
// changes the generation.
func byAuthors() predicate.Predicate {
	return predicate.Or(predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}, predicate.LabelChangedPredicate{})
}

func (r *reconciler) register(mgr ctrl.Manager, workers int) error {
	drift := ctrlsource.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
		r.sessions.ctx = ctx
		r.sessions.wake = func(key types.NamespacedName, after time.Duration) {
			queue.AddAfter(ctrl.Request{NamespacedName: key}, after)
		}
		return nil
	})
	return ctrl.NewControllerManagedBy(mgr).
		// The informer only wakes the reconciler. With metadata alone it has no stale State to offer.
		For(&GitApp{}, builder.OnlyMetadata, builder.WithPredicates(byAuthors())).
		WatchesRawSource(drift).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](250*time.Millisecond, time.Minute),
		}).
		Complete(r)
}
