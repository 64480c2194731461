package manual_test

import (
	"os"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func _(scheme *runtime.Scheme) (manager.Manager, error) {
	c := fake.New(fake.Config{CRDs: os.DirFS("config/crd"), Scheme: scheme})
	mgr, err := manager.New(c.RESTConfig(), manager.Options{Scheme: scheme, Metrics: server.Options{BindAddress: "0"}})
	return mgr, err
}
