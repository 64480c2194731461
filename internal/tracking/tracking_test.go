package tracking_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/syncline-io/syncline/internal/tracking"
	"github.com/syncline-io/syncline/sync/cluster"
)

var shop = tracking.Owner{App: "shop", Namespace: "prod", Set: "ours"}

func ExampleOwner_ID() {
	fmt.Println(shop.ID(cluster.Key{Kind: "Service", Namespace: "other", Name: "web"}))
	fmt.Println(shop.ID(cluster.Key{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole", Name: "system:web"}))
	fmt.Println(shop.Selector())
	// Output:
	// shop:/Service:other/web
	// shop:rbac.authorization.k8s.io/ClusterRole:prod/system:web
	// applyset.kubernetes.io/part-of=ours
}

func TestOwnershipNeedsBothMarks(t *testing.T) {
	for name, c := range map[string]struct {
		namespace, id, set string
		owns               bool
		rival              string
	}{
		"ours":                        {"prod", "shop:g/K:prod/a:b", "ours", true, ""},
		"cluster-scoped":              {"", "shop:g/K:anywhere/a:b", "ours", true, ""},
		"unmarked":                    {"prod", "", "", false, ""},
		"the id alone":                {"prod", "shop:g/K:prod/a:b", "", false, ""},
		"the label alone":             {"prod", "", "ours", false, ""},
		"copied from another name":    {"prod", "shop:g/K:prod/a", "ours", false, ""},
		"copied from another kind":    {"prod", "shop:g/L:prod/a:b", "ours", false, ""},
		"copied from another group":   {"prod", "shop:/K:prod/a:b", "ours", false, ""},
		"copied across namespaces":    {"test", "shop:g/K:prod/a:b", "ours", false, ""},
		"no slash":                    {"", "shop:g/K:a:b", "ours", false, ""},
		"two slashes":                 {"", "shop:g/K:x/y/a:b", "ours", false, ""},
		"no application":              {"prod", ":g/K:prod/a:b", "", false, ""},
		"another application":         {"prod", "blog:g/K:prod/a:b", "ours", false, "the application blog"},
		"a copy of another's id":      {"prod", "blog:g/K:prod/c", "", false, ""},
		"an application of that name": {"prod", "shop:g/K:prod/a:b", "theirs", false, "another application named shop"},
		"another ApplySet":            {"prod", "", "theirs", false, "the ApplySet theirs"},
	} {
		t.Run(name, func(t *testing.T) {
			obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "g/v1", "kind": "K"}}
			obj.SetName("a:b")
			obj.SetNamespace(c.namespace)
			obj.SetAnnotations(map[string]string{"argocd.argoproj.io/tracking-id": c.id})
			obj.SetLabels(map[string]string{"applyset.kubernetes.io/part-of": c.set})
			assert.Equal(t, c.owns, shop.Owns(obj))
			assert.Equal(t, c.rival, shop.Rival(obj))
		})
	}
	assert.False(t, shop.Owns(nil))
}
