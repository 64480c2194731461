// Command controller is a GitOps operator on controller-runtime and Syncline's public API, made to be copied.
// docs/controller.md explains it. Begin reading at reconciler.go.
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
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/syncline-io/syncline/sync/cluster/kube"
	"github.com/syncline-io/syncline/sync/operator"
	"github.com/syncline-io/syncline/sync/render/isolate"
	"github.com/syncline-io/syncline/sync/render/source"
)

func main() {
	isolate.Main() // Kustomize and Jsonnet run in child processes, so that no repository can end this one.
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
	if err := register(mgr, s); err != nil {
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
		Client:                 client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&GitApp{}}}},
		Metrics:                metricsserver.Options{BindAddress: s.metricsAddress},
		HealthProbeBindAddress: s.probeAddress,

		LeaderElection:                true,
		LeaderElectionID:              s.shard.lease,
		LeaderElectionNamespace:       s.leaseNamespace,
		LeaderElectionReleaseOnCancel: true, // safe, as the process ends when the manager does
		LeaseDuration:                 &s.leaseDuration,
		RenewDeadline:                 new(s.leaseDuration / 2), // a leader that cannot renew takes half as long again to try releasing
		RetryPeriod:                   new(min(s.leaseDuration/7, 2*time.Second)),
	})
	if err != nil {
		return nil, err
	}
	// A standby is ready too, or a rolling update would wait for ever.
	return mgr, errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping))
}

func register(mgr ctrl.Manager, s settings) error {
	target, err := kube.New(mgr.GetConfig(), kube.Options{})
	if err != nil {
		return err
	}
	syncer, err := operator.New(mgr, &GitApp{}, operator.Options{
		Cluster: target, Recorder: mgr.GetEventRecorder("syncline-controller"), Workers: s.workers, Interval: s.interval, TerminatedIsFailed: true,
	})
	if err != nil {
		return err
	}
	// A resolved revision is kept for a while, so that changes in the cluster cost the Git server nothing.
	renderers := gitRenderers(source.Options{
		Cache: source.NewCache(source.CacheOptions{}), ResolveEvery: s.interval / 4, AllowLocal: s.allowLocal,
		Isolate: &isolate.Limits{MaxMemory: 512 << 20}, // half of the container's limit
	})
	return syncer.Controller(builder.OnlyMetadata).Complete(&reconciler{
		client: mgr.GetClient(), syncer: syncer, handover: &handover{shard: s.shard, clock: clock.RealClock{}},
		factory: &factory{
			accounts: &accounts{cluster: target, log: mgr.GetLogger()},
			renderer: renderers, repositories: s.repositories, unconfined: s.unconfined,
		},
	})
}
