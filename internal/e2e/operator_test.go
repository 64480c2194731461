package e2e

import (
	"context"
	"os"
	gosync "sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/syncline-io/syncline/examples/operator/databasetest"
	"github.com/syncline-io/syncline/internal/e2e/controlplane"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

func init() { ctrl.SetLogger(logr.Discard()) }

const operatorAccount = "system:serviceaccount:database-system:database-operator"

// TestOperator runs the tests of examples/operator under the RBAC and with the CRD that it ships.
func TestOperator(t *testing.T) {
	t.Parallel()
	plane.Kubectl(t, "", "apply", "-f", "../../examples/operator/deploy")
	controlplane.Eventually(t, func(context.Context) error {
		_, err := plane.TryKubectl(t, "", "get", "databases.example.syncline.io", "--as", operatorAccount)
		return err
	})
	// The cases mostly wait, so they all go at once instead of queueing as parallel tests.
	var cases gosync.WaitGroup
	for name, test := range databasetest.Tests {
		cases.Go(func() { t.Run(name, func(t *testing.T) { test(t, operatorCluster(t)) }) })
	}
	cases.Go(func() { t.Run("the generated schema keeps any State", operatorSchema) })
	cases.Wait()
}

// A control plane takes minutes to run so many StatefulSets and Jobs, so it gets three.
func TestOperatorWithAHundredDatabasesOnTheFake(t *testing.T) {
	t.Parallel()
	c := fake.New(fake.Config{CRDs: os.DirFS("../../examples/operator/deploy")})
	databasetest.Tests["many Databases rest, and share the watches"](t, databasetest.Cluster{
		Admin: c.RESTConfig(), Operator: c.RESTConfig(), Namespace: "default", Many: 100,
	})
}

func operatorCluster(t *testing.T) databasetest.Cluster {
	c := databasetest.Cluster{Admin: plane.Config(), Operator: plane.Config(), Namespace: plane.Namespace(t), RunsPods: true, Many: 3}
	c.Operator.Impersonate.UserName = operatorAccount
	c.Hold = func(role string) func() {
		plane.SetPods(t, c.Namespace, "role="+role, controlplane.PodUnready)
		return func() { plane.SetPods(t, c.Namespace, "role="+role, controlplane.PodDefault) }
	}
	return c
}

func operatorSchema(t *testing.T) {
	const future = `{"later": {"list": [1, {"deep": ""}], "kind": 3}}`
	namespace := "--namespace=" + plane.Namespace(t)
	plane.Kubectl(t, "", "create", namespace, "-f", "../../examples/operator/sample.yaml")
	for _, field := range []string{"operation", "automation"} {
		assert.JSONEq(t, future, plane.Kubectl(t, "", "patch", namespace, "databases.example.syncline.io", "orders", "--subresource=status",
			"--type=merge", "-p", `{"status": {"`+field+`": `+future+`}}`, "-o", "jsonpath={.status."+field+"}"))
	}
}
