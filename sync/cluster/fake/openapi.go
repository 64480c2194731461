package fake

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/syncline-io/syncline/sync/cluster"
)

// Describe implements [cluster.Describer] for the kinds of CRDs. Built-in groups have no document.
func (c *Cluster) Describe(ctx context.Context, req cluster.DescribeRequest) (cluster.Description, error) {
	request := Request{Verb: VerbDescribe, Key: cluster.Key{Group: req.GroupVersion.Group}}
	return serve(ctx, c, request, func() (cluster.Description, error) { return c.describe(req.GroupVersion) })
}

func (c *Cluster) describe(gv schema.GroupVersion) (cluster.Description, error) {
	models := map[string]*spec.Schema{}
	for kind := range c.kinds.versions {
		if kind.Group != gv.Group {
			continue
		}
		if k, err := c.kinds.reach(kind.WithVersion(gv.Version)); err == nil && k.is(custom) {
			models[kind.Kind] = modelOf(k)
		}
	}
	if len(models) == 0 {
		return cluster.Description{}, apierrors.NewNotFound(schema.GroupResource{Resource: "openapi"}, gv.String())
	}
	data, err := json.Marshal(&spec3.OpenAPI{Version: "3.0.0", Components: &spec3.Components{Schemas: models}})
	sum := sha256.Sum256(data)
	return cluster.Description{ID: hex.EncodeToString(sum[:]), OpenAPI: data}, err
}
