package dependson_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/syncline-io/syncline/internal/dependson"
	"github.com/syncline-io/syncline/sync/cluster"
)

// An object is named in the annotation, or on a command line.
func FuzzANamedObjectReadsBack(f *testing.F) {
	f.Add("apps/namespaces/prod/Deployment/web, /Namespace/prod,\n/Namespace/prod", "deployment/prod/web")
	f.Add("rbac.authorization.k8s.io/ClusterRole/system:viewer", "rbac.authorization.k8s.io:clusterrole:system:viewer")
	f.Add("/namespaces/a/Service/web,serving.knative.dev/namespaces/a/Service/shop", "SERVICE.serving.knative.dev/web")
	f.Add("v1/Service/web,apps/deployments/web,,/namespaces//Pod/a", "a:b")
	f.Fuzz(func(t *testing.T, annotation, reference string) {
		objects, _ := dependson.Parse(annotation)
		again, err := dependson.Parse(dependson.Format(objects...))
		require.NoError(t, err)
		require.Equal(t, objects, again)

		key, err := cluster.ResolveReference(reference, objects, nil)
		if err != nil || strings.Contains(key.Group+key.Kind, ":") { // No group or kind has a colon.
			return
		}
		require.Contains(t, dependson.Format(objects...), key.Kind+"/")
		inFull := key.Group + ":" + key.Kind + ":" + strings.TrimPrefix(key.Namespace+"/"+key.Name, "/")
		same, err := cluster.ResolveReference(inFull, objects, nil)
		require.NoError(t, err)
		require.Equal(t, key, same)
	})
}
