// Command operator looks after Databases, on the cluster of your kubeconfig. docs/operator.md is the reference. Begin
// reading at database/operator.go.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/syncline-io/syncline/examples/operator/database"
)

func main() {
	ctrl.SetLogger(logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil)))
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "operator:", err)
		os.Exit(1)
	}
}

func run() error {
	leaseNamespace := flag.String("lease-namespace", "database-system", "namespace of the lease by which replicas choose a leader")
	metricsAddress := flag.String("metrics-address", "127.0.0.1:8080", "where to serve /metrics, or 0 for nowhere")
	flag.Parse()
	config, err := ctrl.GetConfig()
	if err := errors.Join(err, database.AddToScheme(scheme.Scheme)); err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Metrics:        metricsserver.Options{BindAddress: *metricsAddress},
		LeaderElection: true, LeaderElectionID: "database-operator", LeaderElectionNamespace: *leaseNamespace,
	})
	if err != nil {
		return err
	}
	if err := database.Setup(mgr); err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}
