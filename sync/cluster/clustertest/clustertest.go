// Package clustertest checks that an implementation of [cluster.Cluster] behaves as a Kubernetes cluster does.
//
// Use it for an implementation of your own, or for a wrapper that adds caching, metrics or impersonation.
package clustertest

import (
	"testing"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Config is the argument of [Run].
type Config struct {
	// Cluster is the one to test. It must permit every request, so turn off any guard of a wrapper's.
	Cluster cluster.Cluster
}

// Run tests a Cluster in subtests, and its optional interfaces if it has them.
//
// A real cluster needs kube-controller-manager, no nodes, and an administrator's rights. Run creates namespaces,
// ClusterRoles and CRDs whose names contain "clustertest" and a random part, and asks for their deletion at the
// end. It changes nothing else and starts no Pod.
func Run(t *testing.T, config Config) {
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
		{"GarbageCollection", collectorChecks()},
		{"CustomResources", customChecks()},
		{"Watch", watchChecks()},
		{"Cached", cachedChecks()},
		{"Describe", describeChecks()},
		{"Authorize", authorizeChecks()},
		{"Logs", logChecks()},
	} {
		t.Run(area.name, func(t *testing.T) {
			for _, check := range area.checks {
				t.Run(check.name, func(t *testing.T) { check.run(newScene(t, config.Cluster)) })
			}
		})
	}
}

// check is one subtest.
type check struct {
	name string
	run  func(*scene)
}
