package e2e

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/permissions"
	"github.com/syncline-io/syncline/sync"
	"github.com/syncline-io/syncline/sync/cluster"
)

// policyProject puts the application in a project that permits its own namespace and nothing cluster-scoped.
func policyProject(a *testApp) *permissions.Project {
	a.config.App.DestinationCluster = permissions.Cluster{Name: "local", Server: plane.Config().Host}
	a.config.Project = &permissions.Project{Name: "team", Destinations: []permissions.Destination{{Name: "local", Namespace: a.namespace}}}
	return a.config.Project
}

// policyRequireRefusal checks that a plan and a sync name exactly these objects, and that nothing is written.
func policyRequireRefusal(a *testApp, req sync.Request, forbidden ...cluster.Key) {
	a.t.Helper()
	a.recorder.Reset()
	_, planErr := a.tryPlan(req)
	_, syncErr := a.trySync(req)
	for _, err := range []error{planErr, syncErr} {
		var named []cluster.Key
		for _, failure := range sync.Errors(err) {
			assert.ErrorIs(a.t, failure, sync.ErrNotPermitted)
			named = append(named, failure.Object)
		}
		assert.ElementsMatch(a.t, forbidden, named, "%v", err)
	}
	require.Empty(a.t, a.recorder.Writes())
}

func TestForbiddenObjectAnywhereInThePlanMeansNoWrite(t *testing.T) {
	t.Parallel()
	first := coreConfigMap("first", -1, "x")
	secret := func(annotations ...string) string { return optObject("v1", "Secret", "token", "", annotations...) }
	with := func(manifest string) func(*testApp) []cluster.Key {
		return func(a *testApp) []cluster.Key {
			a.setManifests(first, manifest)
			return []cluster.Key{a.key("Secret", "token")}
		}
	}
	for name, prepare := range map[string]func(*testApp) []cluster.Key{
		"the last wave":   with(secret(`argocd.argoproj.io/sync-wave: "9"`)),
		"a PostSync hook": with(secret(hookIn("PostSync"))),
		"a SyncFail hook": with(secret(hookIn("SyncFail"))),
		"a prune": func(a *testApp) []cluster.Key {
			a.setManifests(secret(optSync("PruneLast=true")))
			a.sync(sync.Request{})
			a.setManifests(first)
			return []cluster.Key{a.key("Secret", "token")}
		},
		"another namespace": func(a *testApp) []cluster.Key {
			other := plane.Namespace(a.t)
			a.setManifests(first, coreWithMetadata(coreConfigMap("away", 1, "x"), "namespace: "+other))
			return []cluster.Key{objectKey("ConfigMap", other, "away")}
		},
		"a namespace to create": func(a *testApp) []cluster.Key {
			a.namespace = plane.NamespaceName(a.t)
			a.config.App.Namespace = a.namespace
			a.setOptions("CreateNamespace=true")
			a.setManifests(first)
			return []cluster.Key{objectKey("Namespace", "", a.namespace)}
		},
		"a kind that the sync defines": func(a *testApp) []cluster.Key {
			widgets := newCoreWidgets(a.t, "Cluster")
			a.setManifests(first, widgets.definition(), widgets.object("w", "{size: 1}"))
			return []cluster.Key{widgets.key(a, "w")}
		},
		"a kind that nothing defines": func(a *testApp) []cluster.Key {
			a.setManifests(first, optObject("absent.example.com/v1", "Widget", "w", "", optSync("SkipDryRunOnMissingResource=true")))
			return []cluster.Key{a.key("absent.example.com/Widget", "w")}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t)
			forbidden := prepare(a)
			project := policyProject(a)
			project.ClusterResourceWhitelist = []permissions.ClusterResource{{Group: "*", Kind: "CustomResourceDefinition"}}
			project.NamespaceResourceBlacklist = []permissions.GroupKind{{Kind: "Secret"}, {Group: "absent.example.com", Kind: "*"}}
			policyRequireRefusal(a, sync.Request{Prune: true}, forbidden...)
		})
	}
}

func TestForbiddenObjectHoldsTheWholeDeletion(t *testing.T) {
	t.Parallel()
	a := newApp(t, optAnchor(), optObject("v1", "Secret", "token", ""))
	project := policyProject(a)
	a.sync(sync.Request{})
	project.NamespaceResourceBlacklist = []permissions.GroupKind{{Kind: "Secret"}}
	policyRequireRefusal(a, sync.Request{Delete: true}, a.key("Secret", "token"))
}

func TestOwnCheckIsAskedAboutAdoptionsBeforeTheFirstWrite(t *testing.T) {
	t.Parallel()
	a := newApp(t, optAnchor())
	takeoverArgo{instance: "shop", byID: true}.lay(a, optConfigMap("free", ""), optConfigMap("guarded", ""))
	a.config.App.Adopt = true
	a.config.Check = func(req sync.CheckRequest) error {
		if req.Object.Name == "guarded" {
			return errors.New("hands off")
		}
		return nil
	}
	policyRequireRefusal(a, sync.Request{}, a.key("ConfigMap", "guarded"))
}
