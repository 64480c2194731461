// Website is an operator that serves one page for each Website.
package main

import (
	"context"
	"log"

	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/syncline-io/syncline/sync/operator"
)

func main() {
	ctrl.SetLogger(klog.Background())
	if err := run(ctrl.SetupSignalHandler(), ctrl.GetConfigOrDie()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, cluster *rest.Config) error {
	mgr, err := ctrl.NewManager(cluster, ctrl.Options{
		Metrics:    server.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)}, // lets tests call run repeatedly
	})
	if err != nil {
		return err
	}
	opts := operator.Options{SyncOptions: []string{"RestartOnChange=true"}}
	if err := operator.For(mgr, &Website{}, opts).Complete(objects); err != nil {
		return err
	}
	return mgr.Start(ctx)
}
