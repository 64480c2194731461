package inventory_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/internal/inventory"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

// shopID is the SHA-256 of "syncline-shop.prod.ConfigMap." as openssl computes it, in unpadded URL-safe base64.
const shopID = "applyset-qXhLe_rds7OfShxLqRHFOuqKCxDQc0aKdliBFgNhuuk-v1"

var (
	services    = inventory.Contents{Pairs: []inventory.Pair{{Kind: "Service", Namespace: "prod"}}}
	deployments = inventory.Contents{Pairs: []inventory.Pair{{Group: "apps", Kind: "Deployment", Namespace: "edge"}}}
	nothing     = inventory.Contents{}
)

func ExampleStore_Key() {
	fmt.Println(inventory.Store{App: "shop", Destination: "prod", Namespace: "prod"}.Key())
	fmt.Println(inventory.Store{App: "shop", Destination: "prod", Namespace: "ops"}.Key())
	// Output:
	// ConfigMap prod/syncline-shop
	// ConfigMap ops/syncline-shop.prod
}

func newStore() (inventory.Store, *fake.Cluster) {
	c := fake.New(fake.Config{Namespaces: []string{"prod", "ops"}})
	return inventory.Store{Cluster: c, App: "shop", Destination: "prod", Namespace: "prod", FieldManager: "us"}, c
}

func load(t *testing.T, s inventory.Store) inventory.Inventory {
	t.Helper()
	current, err := s.Load(t.Context())
	require.NoError(t, err)
	return current
}

func change(t *testing.T, s inventory.Store, current inventory.Inventory, add, remove inventory.Contents) inventory.Inventory {
	t.Helper()
	next, err := s.Change(t.Context(), current, add, remove)
	require.NoError(t, err)
	return next
}

func TestTheStoredFormat(t *testing.T) {
	s, c := newStore()
	all := deployments.Union(services).Union(inventory.Contents{
		Pairs: []inventory.Pair{{Kind: "Namespace"}}, Namespaces: []string{"empty"},
		Patched: []cluster.Key{{Kind: "ConfigMap", Namespace: "kube-system", Name: "coredns"}},
	})
	change(t, s, load(t, s), all, nothing)

	stored := c.Object(s.Key())
	assert.Equal(t, map[string]any{"inventory.json": `{"version":1,"app":"shop","destination":"prod",` +
		`"kinds":[{"kind":"Namespace"},{"kind":"Service","namespace":"prod"},{"group":"apps","kind":"Deployment","namespace":"edge"}],` +
		`"namespaces":["empty"],"patched":[{"kind":"ConfigMap","namespace":"kube-system","name":"coredns"}]}`}, stored.Object["data"])
	assert.Equal(t, map[string]string{"applyset.kubernetes.io/id": shopID}, stored.GetLabels())
	assert.Equal(t, map[string]string{
		"applyset.kubernetes.io/tooling":               "syncline/v1",
		"applyset.kubernetes.io/contains-group-kinds":  "Deployment.apps,Namespace,Service",
		"applyset.kubernetes.io/additional-namespaces": "edge,empty,kube-system",
	}, stored.GetAnnotations())
	assert.Equal(t, all, load(t, s).Contents)
}

func TestAChangeThatAltersNothingIsNotWritten(t *testing.T) {
	s, c := newStore()
	assert.False(t, change(t, s, load(t, s), nothing, services).Exists())
	change(t, s, change(t, s, load(t, s), services, nothing), services, deployments)
	assert.Len(t, c.Writes(), 1)
}

func TestAChangeKeepsWhatOthersWroteSince(t *testing.T) {
	s, c := newStore()
	absent := load(t, s)
	first := change(t, s, absent, services, nothing)
	assert.Equal(t, services.Union(deployments), change(t, s, absent, deployments, nothing).Contents)

	require.NoError(t, c.Edit(s.Key(), "them", func(obj *unstructured.Unstructured) { obj.SetAnnotations(map[string]string{"a": "b"}) }))
	second := change(t, s, first, nothing, services)
	assert.Equal(t, deployments, load(t, s).Contents)
	assert.Equal(t, "b", c.Object(s.Key()).GetAnnotations()["a"])

	require.NoError(t, c.Remove(s.Key()))
	change(t, s, second, services, nothing)
	assert.Equal(t, services.Union(deployments), load(t, s).Contents, "a deleted inventory is restored")
}

func TestEndlessConflictsEnd(t *testing.T) {
	s, c := newStore()
	current := change(t, s, load(t, s), services, nothing)
	c.Intercept(func(req fake.Request) error {
		if req.Verb == fake.VerbUpdate {
			return apierrors.NewConflict(schema.GroupResource{}, req.Key.Name, errors.New("again"))
		}
		return nil
	})
	after, err := s.Change(t.Context(), current, deployments, nothing)
	assert.True(t, apierrors.IsConflict(err))
	assert.Equal(t, services, after.Contents)
}

func TestDeleteSparesAChangedInventory(t *testing.T) {
	s, c := newStore()
	old := change(t, s, load(t, s), services, nothing)
	current := change(t, s, old, deployments, nothing)
	assert.True(t, apierrors.IsConflict(s.Delete(t.Context(), old)))
	require.NoError(t, s.Delete(t.Context(), current))
	assert.Nil(t, c.Object(s.Key()))
	assert.NoError(t, s.Delete(t.Context(), current), "it is gone already")
}

func TestAnUnusableConfigMapIsLeftAsItIs(t *testing.T) {
	for name, c := range map[string]struct{ id, text, want string }{
		"foreign":             {"", "", "lacks the label"},
		"damaged":             {shopID, "{", "damaged"},
		"without a version":   {shopID, "{}", "damaged"},
		"newer":               {shopID, `{"version":2,"kinds":"reshaped"}`, "format 2 and this release reads 1; upgrade"},
		"another application": {shopID, `{"version":1,"app":"shop","destination":"test"}`, "belongs to shop in test"},
	} {
		t.Run(name, func(t *testing.T) {
			s, server := newStore()
			require.NoError(t, server.Add(&unstructured.Unstructured{Object: map[string]any{
				"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{"inventory.json": c.text},
				"metadata": map[string]any{"name": "syncline-shop", "namespace": "prod", "labels": map[string]any{"applyset.kubernetes.io/id": c.id}},
			}}))
			before := server.Object(s.Key())
			reading, err := s.Load(t.Context())
			require.ErrorIs(t, err, inventory.ErrUnusable)
			require.ErrorContains(t, err, c.want)
			_, err = s.Change(t.Context(), reading, services, nothing)
			require.ErrorIs(t, err, inventory.ErrUnusable)
			require.NoError(t, s.Delete(t.Context(), reading))
			assert.Equal(t, before, server.Object(s.Key()))
		})
	}
}

func TestNeighboursAreTheNamespacesOfOtherInventories(t *testing.T) {
	s, _ := newStore()
	blog, wiki := s, s
	blog.App, blog.Namespace = "blog", "ops"
	wiki.App = "wiki"
	change(t, s, load(t, s), inventory.Contents{Namespaces: []string{"ours"}}, nothing)
	change(t, blog, load(t, blog), deployments, nothing)
	change(t, wiki, load(t, wiki), services, nothing)

	neighbours, err := s.Neighbours(t.Context())
	require.NoError(t, err)
	assert.Equal(t, map[string]cluster.Key{"ops": blog.Key(), "edge": blog.Key(), "prod": wiki.Key()}, neighbours)
}
