package tracking_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
)

func FuzzOnlyAnObjectsOwnIDProvesOwnership(f *testing.F) {
	f.Add("shop:apps/Deployment:prod/web", "web", true)
	f.Add("shop:apps/Deployment:elsewhere/system:web", "system:web", false)
	f.Add("other:apps/Deployment:prod/web", "web", true)
	f.Add("::", "a", false)
	owner := tracking.Owner{App: "shop", Namespace: "prod", Set: "set"}
	f.Fuzz(func(t *testing.T, id, name string, namespaced bool) {
		if name == "" || strings.Contains(name, "/") { // No server stores such an object.
			return
		}
		obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "apps/v1", "kind": "Deployment"}}
		obj.SetName(name)
		if namespaced {
			obj.SetNamespace("prod")
		}
		own := owner.ID(cluster.KeyOf(obj))
		obj.SetAnnotations(map[string]string{tracking.IDAnnotation: id})
		require.False(t, owner.Owns(obj), "the label is missing")

		obj.SetLabels(map[string]string{tracking.SetLabel: owner.Set})
		switch owns := owner.Owns(obj); {
		case namespaced:
			require.Equal(t, id == own, owns)
		case owns: // The id of a cluster-scoped object may name any destination.
			require.True(t, strings.HasPrefix(id, "shop:apps/Deployment:") && strings.HasSuffix(id, "/"+name))
		}

		obj.SetAnnotations(map[string]string{tracking.IDAnnotation: own})
		require.True(t, owner.Owns(obj))
		require.Empty(t, owner.Rival(obj))
	})
}
