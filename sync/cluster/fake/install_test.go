package fake_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/syncline-io/syncline/internal/testkit/clients"
	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/cluster/fake"
)

// gateway has no status.
type gateway struct{ metav1.PartialObjectMetadata }

func (g *gateway) DeepCopyObject() runtime.Object { return &gateway{*g.DeepCopy()} }

func customResources(t *testing.T, c *fake.Cluster) (found []cluster.Resource) {
	discovery, err := c.Discover(t.Context(), cluster.DiscoverRequest{})
	require.NoError(t, err)
	builtin, err := fake.New(fake.Config{}).Discover(t.Context(), cluster.DiscoverRequest{})
	require.NoError(t, err)
	for _, r := range discovery.Resources {
		if _, err := builtin.Find(r.GVK); err != nil {
			found = append(found, r)
		}
	}
	return found
}

func TestCRDsComeFromAKubebuilderFolderAndOutrankTheScheme(t *testing.T) {
	c := fake.New(fake.Config{Scheme: clients.Scheme(), CRDs: fstest.MapFS{
		"bases/widgets.yaml":   {Data: []byte("---\n# generated\n---" + clients.WidgetCRD + "status: {conditions: [], storedVersions: []}\n")},
		"kustomization.yaml":   {Data: []byte("resources: [bases/widgets.yaml]")},
		"patches/webhook.yaml": {Data: []byte("{kind: CustomResourceDefinition, spec: {conversion: {strategy: Webhook}}}")},
		"patches/scope.json":   {Data: []byte(`[{"op": "remove", "path": "/spec/scope"}]`)},
		"README.md":            {Data: []byte("a: b: c")},
	}})
	assert.Len(t, customResources(t, c), 1)
	err := c.Add(&clients.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "a"}, Spec: clients.WidgetSpec{Replicas: 11}})
	assert.True(t, apierrors.IsInvalid(err), err)
	assert.Empty(t, c.Writes())
}

func TestKindsComeFromAScheme(t *testing.T) {
	scheme := clients.Scheme()
	gvk := func(version, kind string) schema.GroupVersionKind {
		return schema.GroupVersionKind{Group: "clients.example.com", Version: version, Kind: kind}
	}
	for _, known := range []schema.GroupVersionKind{
		gvk("v1", "Gateway"), gvk("v1beta1", "Gateway"), gvk(runtime.APIVersionInternal, "Gateway"), gvk("v1", "Mailbox"), gvk("v1", "Policy"),
	} {
		scheme.AddKnownTypeWithName(known, &gateway{})
	}
	c := fake.New(fake.Config{Scheme: scheme, ClusterScoped: []runtime.Object{&gateway{}}})
	assert.Equal(t, []cluster.Resource{
		{GVK: gvk("v1", "Gateway"), Plural: "gateways"},
		{GVK: gvk("v1beta1", "Gateway"), Plural: "gateways"},
		{GVK: gvk("v1", "Mailbox"), Plural: "mailboxes", Namespaced: true},
		{GVK: gvk("v1", "Policy"), Plural: "policies", Namespaced: true},
		{GVK: gvk("v1", "Widget"), Plural: "widgets", Namespaced: true},
	}, customResources(t, c))

	api, err := client.New(c.RESTConfig(), client.Options{Scheme: scheme})
	require.NoError(t, err)
	widget := &clients.Widget{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "a"}, Spec: clients.WidgetSpec{Color: "red"}}
	require.NoError(t, api.Create(t.Context(), widget))
	widget.Spec.Color, widget.Status.Replicas = "blue", 2
	require.NoError(t, api.Status().Update(t.Context(), widget))
	assert.Equal(t, []any{"red", int32(2), int64(1)}, []any{widget.Spec.Color, widget.Status.Replicas, widget.Generation})

	bare := manifest(t, "clients.example.com/v1", "Gateway", "a", "{}")
	require.NoError(t, api.Create(t.Context(), bare))
	assert.ErrorContains(t, api.Status().Update(t.Context(), bare), `have no subresource "status"`)
}

func TestNewRefusesBadCustomKinds(t *testing.T) {
	file := func(text string) fstest.MapFS { return fstest.MapFS{"bases/a.yaml": {Data: []byte(text)}} }
	dotless := runtime.NewScheme()
	dotless.AddKnownTypes(schema.GroupVersion{Group: "shop", Version: "v1"}, &clients.Widget{})
	for want, config := range map[string]fake.Config{
		"Config.CRDs: stat .":                      {CRDs: os.DirFS(filepath.Join(t.TempDir(), "absent"))},
		"Config.CRDs: no .yaml":                    {CRDs: file("kind: ConfigMap")},
		"Config.CRDs: bases/a.yaml: error convert": {CRDs: file("a: b: c")},
		"Config.CRDs: bases/a.yaml: add apiextensions.k8s.io/CustomResourceDefinition widgets.clients.example.com": {
			CRDs: file(strings.Replace(clients.WidgetCRD, "Namespaced", "Local", 1)),
		},
		"must be a domain with a dot":                                 {Scheme: dotless},
		"Config.ClusterScoped: *fake_test.gateway is no custom kind ": {Scheme: clients.Scheme(), ClusterScoped: []runtime.Object{&gateway{}}},
	} {
		t.Run(want, func(t *testing.T) {
			defer func() { assert.Contains(t, recover(), want) }()
			fake.New(config)
		})
	}
}
