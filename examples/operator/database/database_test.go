package database_test

import (
	"os"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/syncline-io/syncline/examples/operator/databasetest"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func init() {
	ctrl.SetLogger(logr.Discard())
	utilruntime.ErrorHandlers = nil // one of them compares real time with simulated time, and sleeps for the difference
}

func TestOnTheFake(t *testing.T) {
	workloads := map[string]cluster.Key{
		"server":    {Group: "apps", Kind: "StatefulSet", Namespace: "shop", Name: "orders"},
		"migration": {Group: "batch", Kind: "Job", Namespace: "shop", Name: "orders-migrate"},
	}
	for name, test := range databasetest.Tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { // in which waiting takes no time
				t.Cleanup(func() { time.Sleep(time.Minute) }) // for the manager's last timers
				c := fake.New(fake.Config{Namespaces: []string{"shop", "database-system"}, CRDs: os.DirFS("../deploy"), Strict: true})
				test(t, databasetest.Cluster{
					Admin: c.RESTConfig(), Operator: c.RESTConfig(), Namespace: "shop", Many: 3,
					Hold: func(role string) func() {
						c.Hold(workloads[role])
						return func() { c.Release(workloads[role]) }
					},
				})
			})
		})
	}
}

func TestTheGlueIsShort(t *testing.T) {
	glue, err := os.ReadFile("operator.go")
	require.NoError(t, err)
	assert.LessOrEqual(t, len(regexp.MustCompile(`(?m)^\s*[^\s/]`).FindAll(glue, -1)), 24, "lines of code; the embedded Status is one more")
	objects, err := os.ReadFile("objects.go")
	require.NoError(t, err)
	assert.NotContains(t, string(objects), "syncline")
}
