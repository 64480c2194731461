package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster"
)

func TestResourceForms(t *testing.T) {
	served := &cluster.Discovery{}
	for _, kind := range []string{"Service.v1.", "Service.v1.serving.dev", "Service.v2.serving.dev", "Deployment.v1.apps", "ClusterRole.v1.rbac.io"} {
		gvk, _ := schema.ParseKindArg(kind)
		served.Resources = append(served.Resources, cluster.Resource{GVK: *gvk})
	}
	objects := []cluster.Key{{Kind: "Service", Name: "web"}, {Group: "example.com", Kind: "Widget", Name: "small"}}

	const malformed = "write KIND[.GROUP]/[NAMESPACE/]NAME or GROUP:KIND:[NAMESPACE/]NAME"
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
			ref, err := cluster.ResolveReference(text, objects, served)
			got := ref.String()
			if err != nil {
				got = err.Error()
			}
			assert.Equal(t, want, got)
		})
	}
}
