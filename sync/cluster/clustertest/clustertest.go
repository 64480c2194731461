// Package clustertest checks that an implementation of [cluster.Cluster] behaves as a Kubernetes cluster does.
//
// Use it for an implementation of your own, or for a wrapper that adds caching, metrics or impersonation.
package clustertest

import (
	"testing"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Run tests c in subtests. The optional interfaces are tested if c has them.
//
// A real cluster needs kube-controller-manager, no nodes, and an administrator's rights. Run creates namespaces,
// ClusterRoles and CRDs whose names contain "clustertest" and a random part, and asks for their deletion at the
// end. It changes nothing else and starts no Pod.
func Run(t *testing.T, c cluster.Cluster) {
	t.Helper()
	for _, area := range []struct {
		name   string
		checks []check
	}{
		{"Discovery", discoveryChecks()},
		{"Objects", objectChecks()},
		{"Validation", validationChecks()},
		{"Patch", patchChecks()},
		{"Apply", applyChecks()},
		{"List", listChecks()},
		{"Delete", deleteChecks()},
		{"CustomResources", customChecks()},
		{"Watch", watchChecks()},
		{"Describe", describeChecks()},
	} {
		t.Run(area.name, func(t *testing.T) {
			for _, check := range area.checks {
				t.Run(check.name, func(t *testing.T) { check.run(newScene(t, c)) })
			}
		})
	}
}

// check is one subtest.
type check struct {
	name string
	run  func(*scene)
}
