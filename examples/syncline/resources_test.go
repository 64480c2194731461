package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster"
	"github.com/syncline-io/syncline/sync/render"
)

func TestResourceForms(t *testing.T) {
	served := &cluster.Discovery{}
	for _, kind := range []string{"Service.v1.", "Service.v1.serving.dev", "Service.v2.serving.dev", "Deployment.v1.apps", "ClusterRole.v1.rbac.io"} {
		gvk, _ := schema.ParseKindArg(kind)
		served.Resources = append(served.Resources, cluster.Resource{GVK: *gvk})
	}
	desired, err := render.Bytes("app", []byte(`---
{apiVersion: v1, kind: Service, metadata: {name: web}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: small}}
`)).Render(t.Context(), render.Request{})
	require.NoError(t, err)

	malformed := errReferenceForm.Error()
	for text, want := range map[string]string{
		"apps:Deployment:web":             "apps/Deployment web",
		"apps:deployment:shop/web":        "apps/Deployment shop/web",
		":Service:api":                    "Service api",
		"DEPLOYMENT/web":                  "apps/Deployment web",
		"deployment/shop/web":             "apps/Deployment shop/web",
		"service.serving.dev/web":         "serving.dev/Service web",
		"service/web":                     "Service web",
		"widget/large":                    "example.com/Widget large",
		"clusterrole/system:view":         "rbac.io/ClusterRole system:view",
		"rbac.io:ClusterRole:system:view": "rbac.io/ClusterRole system:view",
		"service/api":                     "the kind is ambiguous: write :Service:api or serving.dev:Service:api",
		":Deployment:web":                 "neither the manifests nor the cluster have the kind Deployment",
		"web":                             malformed,
		"Deployment:web":                  malformed,
		"deployment/":                     malformed,
		"/web":                            malformed,
		"apps/v1/deployment/web":          malformed,
	} {
		t.Run(text, func(t *testing.T) {
			ref, err := parseReference(text)
			if err == nil {
				ref.Key, err = ref.resolve(served, desired.Manifests)
			}
			got := ref.String()
			if err != nil {
				got = err.Error()
			}
			assert.Equal(t, want, got)
		})
	}
}

func TestResourceLimitsASyncAndAComparison(t *testing.T) {
	x, manifests := newTool(t), migrateHook+web(1)+configMap("a")
	x.expect(0, manifests, "sync --resource deployment/web")
	assert.NotNil(t, x.fake.Object(webKey))
	assert.Nil(t, x.fake.Object(migrateKey))
	assert.Nil(t, x.fake.Object(configMapKey("a")))

	assert.Contains(t, x.expect(0, manifests, "status --resource deployment/web").stdout, "Overall: Synced, Healthy")
	assert.Contains(t, x.expect(1, manifests, "status --resource configmap/a").stdout, "Overall: OutOfSync, Missing")
}
