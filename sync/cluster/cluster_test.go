package cluster_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/syncline-io/syncline/sync/cluster"
)

func ExampleKeyOf() {
	obj := &unstructured.Unstructured{}
	obj.SetAPIVersion("apps/v1")
	obj.SetKind("Deployment")
	obj.SetNamespace("shop")
	obj.SetName("web")
	fmt.Println(cluster.KeyOf(obj))
	// Output: apps/Deployment shop/web
}

func TestFindTellsAnAbsentKindFromOneThatMayExist(t *testing.T) {
	widget := schema.GroupKind{Group: "example.com", Kind: "Widget"}
	discovery := &cluster.Discovery{
		Resources: []cluster.Resource{{GVK: widget.WithVersion("v2")}, {GVK: widget.WithVersion("v1")}},
		Failed:    map[schema.GroupVersion]error{{Group: "example.com", Version: "v3"}: errors.New("down")},
	}
	for _, tt := range []struct {
		gvk                    schema.GroupVersionKind
		version                string
		notServed, unavailable bool
	}{
		{gvk: widget.WithVersion(""), version: "v2"},
		{gvk: widget.WithVersion("v1"), version: "v1"},
		{gvk: widget.WithVersion("v4"), notServed: true},
		{gvk: widget.WithVersion("v3"), unavailable: true},
		{gvk: schema.GroupVersionKind{Group: "example.com", Kind: "Gadget"}, unavailable: true},
		{gvk: schema.GroupVersionKind{Kind: "Widget"}, notServed: true},
	} {
		resource, err := discovery.Find(tt.gvk)
		assert.Equal(t, tt.version, resource.GVK.Version, tt.gvk)
		assert.Equal(t, tt.notServed, meta.IsNoMatchError(err), tt.gvk)
		assert.Equal(t, tt.notServed, apierrors.IsNotFound(err), tt.gvk)
		assert.Equal(t, tt.unavailable, apierrors.IsServiceUnavailable(err), tt.gvk)
	}
}
